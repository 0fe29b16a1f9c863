//! Giving back the memory that only work needs.

use std::ffi::{c_int, c_void};
use std::slice;

/// Returns the free heap to the system, and lets go of the program's own pages, most of which waiting never runs.
/// They stay in the page cache, and come back when they are touched.
pub fn shed_memory() {
    // SAFETY: it only releases memory that is free.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
    // SAFETY: the callback takes no data.
    unsafe { libc::dl_iterate_phdr(Some(shed_program), std::ptr::null_mut()) };
}

/// The program comes first among the loaded objects, and returning 1 leaves out the rest.
unsafe extern "C" fn shed_program(info: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
    // SAFETY: the loader hands over its own valid table. A segment that is not writable equals the file, so the
    // kernel can always read it again; rounding inwards keeps clear of its neighbours.
    unsafe {
        let (info, page) = (&*info, libc::sysconf(libc::_SC_PAGESIZE) as usize);
        let segments = slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into());
        for segment in
            segments.iter().filter(|one| one.p_type == libc::PT_LOAD && one.p_flags & libc::PF_W == 0)
        {
            let start = (info.dlpi_addr + segment.p_vaddr) as usize;
            let (start, end) =
                (start.next_multiple_of(page), (start + segment.p_filesz as usize) / page * page);
            libc::madvise(start as *mut c_void, end.saturating_sub(start), libc::MADV_DONTNEED);
        }
    }
    1
}
