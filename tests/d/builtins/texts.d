/* Error numbers and times become text. Seconds and their parts are the same in every zone. */
/* options: -q */

BEGIN
{
	this->time = 1000000000 * 1000000007 + 12345678;
	printf("%s\n", strerror(ENOENT));
	printf("%s\n", strerror(EAGAIN));
	printf("%s\n", strftime("%Y-%m %S.%f %N %%", this->time));
	printf("%d\n", elapsed < 600 * 1000000000);
	exit(0);
}
