//! Finding and choosing an adapter.

use std::path::Path;
use std::sync::{Mutex, PoisonError};

use serde::Serialize;
use wgpu::{Adapter, Backend, DeviceType};

use super::{nvidia, visible};
use crate::basics::error::{Error, Result};
use crate::config::Device;

/// An adapter that firth can train on.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct AdapterInfo {
    /// What `--device` takes to choose it.
    pub index: usize,
    /// The maker's name for it.
    pub name: String,
    /// `discrete`, `integrated`, `virtual`, `software` or `other`.
    pub kind: &'static str,
    /// `vulkan`, `metal` or `dx12`.
    pub api: &'static str,
    /// The driver's name and version.
    pub driver: String,
    /// Its place on the PCI bus, as `nvidia-smi` and `lspci` show it. Empty if the driver does not say.
    pub bus_id: String,
    /// The bytes that one binding holds. Larger matrices are sharded.
    pub max_binding_bytes: u64,
    /// Why `--device auto` does not take it, if it does not.
    pub passed_over: Option<&'static str>,
}

/// The adapters of this machine, best first.
pub fn devices() -> Vec<AdapterInfo> {
    let describe = |(index, adapter): (usize, &Adapter)| {
        let info = adapter.get_info();
        AdapterInfo {
            index,
            passed_over: why_passed_over(info.device_type, info.backend, &info.name),
            name: info.name,
            bus_id: info.device_pci_bus_id,
            kind: rank(info.device_type).1,
            api: info.backend.to_str(),
            driver: format!("{} {}", info.driver, info.driver_info).trim().to_owned(),
            max_binding_bytes: binding_limit(adapter),
        }
    };
    adapters().iter().enumerate().map(describe).collect()
}

/// An environment variable to set before the first use of a GPU, if there is no desktop.
///
/// Mesa's layer for ordering adapters then prints "error: XDG_RUNTIME_DIR is invalid or not set". Firth orders
/// them itself, and this variable turns the layer off. A library cannot safely set it while other threads run.
pub fn headless_variable() -> Option<(&'static str, &'static str)> {
    let has_desktop = std::env::var_os("XDG_RUNTIME_DIR").is_some_and(|folder| Path::new(&folder).is_absolute());
    (cfg!(target_os = "linux") && !has_desktop).then_some(("NODEVICE_SELECT", "1"))
}

/// The adapter that a setting asks for, or `None` for the CPU.
pub fn choose(device: &Device) -> Result<Option<Adapter>> {
    choose_nth(device, 0)
}

/// Where several cards suit the setting equally, this counts through them, and round again.
pub fn choose_nth(device: &Device, nth: usize) -> Result<Option<Adapter>> {
    match device {
        Device::Cpu => return Ok(None),
        Device::Several(_) => return Err(Error::Setting(format!("device is {device}, but only one can be used here"))),
        _ => {}
    }
    let all = adapters();
    if let Some(advice) = advice_on_nvidia(&all) {
        tracing::warn!("{advice}");
    }
    let infos: Vec<_> = all.iter().map(Adapter::get_info).collect();
    let found = nth_suitable(&infos, device, nth).map(|index| &all[index]);
    if *device == Device::Auto {
        if found.is_none() {
            explain_passing_over(&infos);
        }
        return Ok(found.cloned());
    }
    if all.is_empty() {
        return Err(Error::Device(format!(
            "device is \"{device}\", but there is no GPU adapter; install the card's driver with Vulkan, Metal or DX12 support \
             (on Debian and Ubuntu libvulkan1, with mesa-vulkan-drivers or NVIDIA's driver), or use --device cpu"
        )));
    }
    let Some(adapter) = found else {
        let names: Vec<String> =
            all.iter().enumerate().map(|(index, adapter)| format!("{index} ({})", adapter.get_info().name)).collect();
        return Err(Error::Device(format!(
            "no adapter matches device \"{device}\"; choose auto, cpu, gpu or {}, or list several without names, as in 0,1",
            names.join(", ")
        )));
    };
    if is_software(adapter) {
        tracing::warn!(
            "{} is a software adapter: it checks the GPU path, but --device cpu is far faster",
            adapter.get_info().name
        );
    }
    Ok(Some(adapter.clone()))
}

fn nth_suitable(infos: &[wgpu::AdapterInfo], device: &Device, nth: usize) -> Option<usize> {
    let suits = |&index: &usize| {
        let info = &infos[index];
        match device {
            Device::Auto => why_passed_over(info.device_type, info.backend, &info.name).is_none(),
            Device::Index(wanted) => index == *wanted,
            Device::Name(name) => info.name.to_lowercase().contains(&name.to_lowercase()),
            _ => true,
        }
    };
    let best = &infos[(0..infos.len()).find(suits)?];
    // A card may be listed again under another API.
    let is_like_best =
        |&index: &usize| (infos[index].device_type, infos[index].backend) == (best.device_type, best.backend);
    (0..infos.len()).filter(suits).filter(is_like_best).cycle().nth(nth)
}

fn explain_passing_over(infos: &[wgpu::AdapterInfo]) {
    for (index, info) in infos.iter().enumerate().filter(|(_, info)| info.device_type != DeviceType::Cpu) {
        let why = why_passed_over(info.device_type, info.backend, &info.name).unwrap_or_default();
        tracing::info!("not using {}, since {why}; firth bench --device {index} times both", info.name);
    }
}

fn why_passed_over(kind: DeviceType, api: Backend, name: &str) -> Option<&'static str> {
    match kind {
        _ if name.contains("Paravirtual") => Some("a virtual machine's GPU may be slower than the CPU"),
        DeviceType::DiscreteGpu => None,
        DeviceType::IntegratedGpu if api == Backend::Metal && name.starts_with("Apple") => None,
        DeviceType::IntegratedGpu => Some("an integrated GPU is probably slower than the CPU"),
        DeviceType::VirtualGpu | DeviceType::Other => Some("it may be slower than the CPU"),
        DeviceType::Cpu => Some("a software adapter is far slower than the CPU"),
    }
}

/// What to mend, if this machine has an NVIDIA card that no adapter stands for.
pub fn missing_driver() -> Option<String> {
    advice_on_nvidia(&adapters())
}

fn advice_on_nvidia(all: &[Adapter]) -> Option<String> {
    let hides_all = std::env::var(visible::VARIABLE).is_ok_and(|visible| ["", "-1"].contains(&visible.trim()));
    if hides_all || all.iter().any(|adapter| adapter.get_info().vendor == nvidia::VENDOR) {
        return None;
    }
    nvidia::advice(Path::new("/"), |name| std::env::var(name).ok())
}

/// The bytes that an adapter may take of a host with this much memory, if it allocates there. Such a driver promises any
/// amount, and the run is killed later.
pub fn share_of_host(info: &wgpu::AdapterInfo, host_memory: u64) -> Option<u64> {
    match (info.backend, info.device_type) {
        // Metal backs even a discrete card's buffers with the host's memory, and keeps about this much resident.
        (Backend::Metal, _) => Some(host_memory / 3 * 2),
        (_, DeviceType::IntegratedGpu | DeviceType::Cpu) => Some(host_memory / 10 * 9),
        _ => None,
    }
}

pub fn is_software(adapter: &Adapter) -> bool {
    adapter.get_info().device_type == DeviceType::Cpu
}

pub fn binding_limit(adapter: &Adapter) -> u64 {
    let limits = adapter.limits();
    // Shaders index words with 32 bits, and some drivers treat byte offsets as signed.
    limits.max_storage_buffer_binding_size.min(limits.max_buffer_size).min(i32::MAX as u64)
}

/// Some drivers fail when a process makes a second instance. A forked child cannot use its parent's.
fn instance() -> wgpu::Instance {
    static MADE: Mutex<Vec<(u32, wgpu::Instance)>> = Mutex::new(Vec::new());
    let mut made = MADE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, instance)) = made.iter().find(|(process, _)| *process == std::process::id()) {
        return instance.clone();
    }
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
    descriptor.flags = wgpu::InstanceFlags::empty();
    let mut descriptor = descriptor.with_env();
    // Refuse an allocation past the driver's budget, which some drivers would put in host memory. `with_env` resets this.
    descriptor.memory_budget_thresholds.for_resource_creation = Some(98);
    let instance = wgpu::Instance::new(descriptor);
    made.push((std::process::id(), instance.clone()));
    instance
}

fn adapters() -> Vec<Adapter> {
    let mut adapters = pollster::block_on(instance().enumerate_adapters(wgpu::Backends::all()));
    adapters.retain(|adapter| adapter.features().contains(wgpu::Features::IMMEDIATES));
    if let Ok(visible) = std::env::var(visible::VARIABLE) {
        let infos: Vec<_> = adapters.iter().map(Adapter::get_info).collect();
        adapters =
            visible::among(&infos, &visible, Path::new("/")).into_iter().map(|at| adapters[at].clone()).collect();
    }
    adapters.sort_by_key(|adapter| rank(adapter.get_info().device_type).0);
    adapters
}

fn rank(kind: DeviceType) -> (u8, &'static str) {
    match kind {
        DeviceType::DiscreteGpu => (0, "discrete"),
        DeviceType::IntegratedGpu => (1, "integrated"),
        DeviceType::VirtualGpu => (2, "virtual"),
        DeviceType::Other => (3, "other"),
        DeviceType::Cpu => (4, "software"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_count_through_the_best_cards_under_one_api() {
        let card = |name: &str, kind, api| wgpu::AdapterInfo { name: name.into(), ..wgpu::AdapterInfo::new(kind, api) };
        let infos = [
            card("Big A", DeviceType::DiscreteGpu, Backend::Vulkan),
            card("Big B", DeviceType::DiscreteGpu, Backend::Vulkan),
            card("Big A", DeviceType::DiscreteGpu, Backend::Dx12),
            card("Small", DeviceType::IntegratedGpu, Backend::Vulkan),
        ];
        let taken = |device: &str| [0, 1, 2].map(|rank| nth_suitable(&infos, &device.parse().unwrap(), rank));
        for device in ["auto", "gpu", "big"] {
            assert_eq!(taken(device), [0, 1, 0].map(Some));
        }
        assert_eq!([taken("2"), taken("small"), taken("4")], [[Some(2); 3], [Some(3); 3], [None; 3]]);
    }

    #[test]
    fn only_a_discrete_card_outside_metal_leaves_the_host_s_memory_alone() {
        let share = |kind, api| share_of_host(&wgpu::AdapterInfo::new(kind, api), 300);
        assert_eq!(share(DeviceType::DiscreteGpu, Backend::Vulkan), None);
        assert_eq!(share(DeviceType::IntegratedGpu, Backend::Vulkan), Some(270));
        assert_eq!(
            [DeviceType::IntegratedGpu, DeviceType::DiscreteGpu].map(|kind| share(kind, Backend::Metal)),
            [Some(200); 2]
        );
    }

    #[test]
    fn auto_takes_only_discrete_and_apple_gpus() {
        let is_taken = |kind, api, name| why_passed_over(kind, api, name).is_none();
        assert!(is_taken(DeviceType::DiscreteGpu, Backend::Dx12, "Radeon RX 7900"));
        assert!(is_taken(DeviceType::IntegratedGpu, Backend::Metal, "Apple M2"));
        assert!(!is_taken(DeviceType::IntegratedGpu, Backend::Metal, "Intel Iris Plus"));
        assert!(!is_taken(DeviceType::IntegratedGpu, Backend::Vulkan, "Radeon Graphics"));
        assert!(!is_taken(DeviceType::IntegratedGpu, Backend::Metal, "Apple Paravirtual device"));
        assert!(!is_taken(DeviceType::VirtualGpu, Backend::Vulkan, "Virtio-GPU"));
        assert!(!is_taken(DeviceType::Cpu, Backend::Vulkan, "llvmpipe"));
    }
}
