//! The C interface of Arbolet.
