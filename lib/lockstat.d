/* lockstat.d - the last argument of the lockstat provider's rw probes. */

inline int RW_WRITER = 0;
inline int RW_READER = 1;
