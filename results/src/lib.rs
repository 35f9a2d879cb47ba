//! What Tilewright has measured: the database of trials, queries on it, and exported kernels.
