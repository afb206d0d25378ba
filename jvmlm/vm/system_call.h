/* The system call that another thread is blocked in, from the kernel, with no pause. */
#ifndef JVMLM_VM_SYSTEM_CALL_H
#define JVMLM_VM_SYSTEM_CALL_H

#include <stdbool.h>
#include <stdint.h>

enum io {
	IO_UNKNOWN, /* the kernel does not tell */
	IO_NONE,
	IO_READ,
	IO_WRITE,
	IO_OTHER, /* accepting, connecting, or waiting for any of several */
};

/* `memory` is from layout_open. Sets the descriptor of a read or a write. */
enum io system_call_read(int64_t native_id, int memory, int *fd);

#endif
