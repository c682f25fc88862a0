/* Keeps kern usable in a forked child. The child gets a copy of memory but only one thread, so whatever
 * another thread was halfway through, such as dlopen, stays broken there for good. */
#pragma once

/* fork() waits until no other thread is between these two. They may nest, and many threads may be inside. */
void forks_hold(void);
void forks_release(void);

/* Differs between a process and its child, which has none of the parent's worker threads. */
unsigned fork_generation(void);
