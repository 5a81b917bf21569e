//go:build cgo && !nosql

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "_cgo_export.h"

ssize_t __real_pread(int fd, void *buffer, size_t size, off_t offset);

// See mount_linux.go.
ssize_t __wrap_pread(int fd, void *buffer, size_t size, off_t offset) {
	struct stat file;
	if (fstat(fd, &file) != 0) {
		return -1;
	}
	int64_t n = howdahRead(file.st_dev, file.st_ino, buffer, size, offset);
	if (n == -2) {
		return __real_pread(fd, buffer, size, offset);
	}
	if (n < 0) {
		errno = EIO;
	}
	return n;
}
