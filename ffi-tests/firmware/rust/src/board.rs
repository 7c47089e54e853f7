//! How the program starts, prints and ends on each machine.

pub use machine::print;

#[cfg(target_os = "none")]
#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    machine::exit(false)
}

#[cfg(all(target_os = "none", target_arch = "arm"))]
mod machine {
    use cortex_m as _;
    use cortex_m_semihosting::{debug, syscall1};

    #[cortex_m_rt::entry]
    fn start() -> ! {
        exit(crate::run().is_some())
    }

    pub fn print(text: &[u8]) {
        // SAFETY: the call reads one byte.
        text.iter().for_each(|byte| _ = unsafe { syscall1!(WRITEC, core::ptr::from_ref(byte)) });
    }

    pub fn exit(success: bool) -> ! {
        loop {
            debug::exit(success.then_some(()).ok_or(()));
        }
    }
}

/// QEMU's user mode, which takes Linux's system calls.
#[cfg(all(target_os = "none", target_arch = "riscv32"))]
mod machine {
    use core::arch::asm;

    #[unsafe(no_mangle)]
    extern "C" fn _start() -> ! {
        exit(crate::run().is_some())
    }

    pub fn print(text: &[u8]) {
        // SAFETY: `write` only reads the text.
        unsafe {
            asm!("ecall", in("a7") 64, inout("a0") 1 => _, in("a1") text.as_ptr(), in("a2") text.len());
        }
    }

    pub fn exit(success: bool) -> ! {
        // SAFETY: `exit` does not return.
        unsafe { asm!("ecall", in("a7") 93, in("a0") u32::from(!success), options(noreturn)) }
    }
}

#[cfg(not(target_os = "none"))]
mod machine {
    pub fn print(text: &[u8]) {
        print!("{}", String::from_utf8_lossy(text));
    }
}
