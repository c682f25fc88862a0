/* A library that a fixture links to, and that the loader cannot find. */
__attribute__((visibility("default"))) int absent_function(void);
int absent_function(void) { return 0; }
