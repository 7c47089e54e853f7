//! The part of Arbolet that runs anywhere: it needs no heap, no OS and no recursion.

#![no_std]

pub mod simd;
