//! Game and audio threads often run with subnormals flushed to zero.

use std::hint::black_box;

use arbolet::random::{self, Philox};
use arbolet::tensor::{Tensor, nonzero};

#[test]
fn flushing_changes_no_result() {
    let results = || {
        let subnormals = Tensor::new(black_box(vec![1e-40_f32; 100]), &[100]).unwrap();
        let generator = &mut Philox::new(1, 0);
        let narrow = random::normals(generator, 0.0_f32, 1.0, 1 << 14);
        (nonzero(&subnormals), narrow, random::normals(generator, 0.0_f64, 1.0, 1 << 14))
    };
    let flushing = std::thread::spawn(move || {
        const DEFAULT_WITH_FTZ_AND_DAZ: u32 = 0x9fc0;
        // SAFETY: this is what such a host does before it calls us, and the thread ends here.
        unsafe { std::arch::asm!("ldmxcsr [{}]", in(reg) &DEFAULT_WITH_FTZ_AND_DAZ) };
        assert!(black_box(1e-40_f32) == 0.0);
        results()
    });
    assert!(flushing.join().unwrap() == results());
}
