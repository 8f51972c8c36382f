//! `CUDA_VISIBLE_DEVICES`, by which a shared server gives each job its cards. Vulkan and DX12 ignore it.

use std::path::Path;

use wgpu::AdapterInfo;

use super::nvidia::VENDOR;

pub const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

/// The places of the adapters that a job may use: NVIDIA's in the order of `visible`, and then all others.
/// Cards are numbered along the bus, as `nvidia-smi` numbers them. As in CUDA, an entry that names none ends the list.
pub fn among(infos: &[AdapterInfo], visible: &str, root: &Path) -> Vec<usize> {
    let (mut cards, others): (Vec<usize>, Vec<usize>) = (0..infos.len()).partition(|&at| infos[at].vendor == VENDOR);
    // A card may be listed again under another API.
    cards.sort_by_key(|&at| (infos[at].backend as u8, &infos[at].device_pci_bus_id));
    let mut allowed = Vec::new();
    for under_one_api in cards.chunk_by(|&a, &b| infos[a].backend == infos[b].backend) {
        let card = |entry: &str| match entry.parse::<usize>() {
            Ok(number) => under_one_api.get(number),
            Err(_) => under_one_api.iter().find(|&&at| has_uuid(&infos[at], entry, root)),
        };
        allowed.extend(visible.split(',').map(str::trim).map_while(card));
    }
    [allowed, others].concat()
}

/// The start of one is enough.
fn has_uuid(info: &AdapterInfo, uuid: &str, root: &Path) -> bool {
    let file = root.join("proc/driver/nvidia/gpus").join(&info.device_pci_bus_id).join("information");
    uuid.starts_with("GPU-") && std::fs::read_to_string(file).is_ok_and(|text| text.contains(uuid))
}

#[cfg(test)]
mod tests {
    use wgpu::{Backend, DeviceType};

    use super::*;

    #[test]
    fn only_the_listed_cards_of_nvidia_s_are_left_in_the_order_of_the_list() {
        let card = |vendor, bus: &str, api| AdapterInfo {
            vendor,
            device_pci_bus_id: bus.into(),
            ..AdapterInfo::new(DeviceType::DiscreteGpu, api)
        };
        let infos = [
            card(VENDOR, "b", Backend::Vulkan),
            card(VENDOR, "a", Backend::Vulkan),
            card(0x1002, "c", Backend::Vulkan),
            card(VENDOR, "a", Backend::Dx12),
        ];
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("proc/driver/nvidia/gpus/b");
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("information"), "GPU UUID: GPU-12ab-34\n").unwrap();
        for (visible, expected) in [
            ("0", &[1, 3, 2][..]),
            ("1, 0", &[0, 1, 2]),
            ("GPU-12ab", &[0, 2]),
            ("1,7,0", &[0, 2]),
            ("-1", &[2]),
            ("", &[2]),
        ] {
            assert_eq!(among(&infos, visible, root.path()), expected, "{visible}");
        }
    }
}
