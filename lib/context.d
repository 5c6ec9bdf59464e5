/*
 * context.d - where and when a probe fires, and subroutines that are written in D.
 *
 * A call NAME(a, b) that is no built-in means __call_NAME[a, b].
 */

inline string cwd = working_directory();
inline uint64_t cgroupid = cgroup_id();
inline string cgrouppath = cgroup_path();
inline uint64_t elapsed = since_start(timestamp);

inline string __call_d_path[struct path *P] = __path[P->dentry, P->mnt];

/* dowse defines __error_text and __time_zone from its C library. */
inline string __call_strerror[int __key] = __error_text;
inline uint64_t __zone_at[int64_t __key] = __time_zone;
inline string __call_strftime[string format, int64_t time] =
	format_time(format, time, __zone_at[time]);
