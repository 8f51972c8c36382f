//! How much memory there is.

/// The machine's memory, or its container's where that is less. No limit where the platform does not say.
pub fn host_memory() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

/// Gives the system back the memory that has been freed. After many blocks of a few megabytes, glibc keeps most of it.
pub fn return_freed_memory() {
    // SAFETY: this only releases pages that no allocation uses.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
