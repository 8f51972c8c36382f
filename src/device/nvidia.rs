//! Why an NVIDIA card that Linux can see has no Vulkan adapter. That is the rule in headless containers.

use std::path::Path;

/// Its PCI id.
pub const VENDOR: u32 = 0x10de;

const LIBRARY_FOLDERS: [&str; 5] =
    ["usr/lib/x86_64-linux-gnu", "usr/lib/aarch64-linux-gnu", "usr/lib64", "usr/lib", "usr/local/lib"];
const ICD_FOLDERS: [&str; 3] = ["etc/vulkan/icd.d", "usr/share/vulkan/icd.d", "usr/local/share/vulkan/icd.d"];
/// Where Kubernetes hosts mount the driver. The loader does not look there by itself.
const MOUNTED_ICD: &str = "usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json";
const MOUNTED_ADVICE: &str = "show the loader the driver that is mounted here, with export \
    VK_ICD_FILENAMES=/usr/local/nvidia/share/vulkan/icd.d/nvidia_icd.json \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:$LD_LIBRARY_PATH";

/// `None` unless the file system at `root` has such a card. `variable` reads the environment.
pub fn advice(root: &Path, variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    if !root.join("dev/nvidiactl").exists() {
        return None;
    }
    let mut missing = Vec::new();
    let allows_graphics = |list: &str| list.split(',').any(|name| ["graphics", "all"].contains(&name.trim()));
    if variable("NVIDIA_DRIVER_CAPABILITIES").is_some_and(|list| !allows_graphics(&list)) {
        missing.push("start the container with NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility");
    }

    let more_folders = variable("LD_LIBRARY_PATH").unwrap_or_default();
    let mut folders =
        LIBRARY_FOLDERS.map(|folder| root.join(folder)).into_iter().chain(std::env::split_paths(&more_folders));
    if !folders.any(|folder| folder.join("libvulkan.so.1").exists()) {
        missing.push("install the Vulkan loader (libvulkan1 on Debian and Ubuntu)");
    }

    let mut icds = ICD_FOLDERS.iter().filter_map(|folder| root.join(folder).read_dir().ok()).flatten().flatten();
    let is_named = |name| variable(name).is_some_and(|files| files.contains("nvidia"));
    let is_known = icds.any(|file| file.file_name().to_string_lossy().contains("nvidia"))
        || ["VK_ICD_FILENAMES", "VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES"].into_iter().any(is_named);
    if !is_known && root.join(MOUNTED_ICD).exists() {
        missing.push(MOUNTED_ADVICE);
    } else if !is_known {
        missing.push(
            "install the driver's Vulkan part, whose ICD is /usr/share/vulkan/icd.d/nvidia_icd.json \
             (a container gets it with NVIDIA_DRIVER_CAPABILITIES=graphics)",
        );
    }
    if missing.is_empty() {
        missing.push("see why its driver does not load with VK_LOADER_DEBUG=error (it needs libegl1 and libxext6)");
    }
    Some(format!("this machine has an NVIDIA card, but Vulkan does not offer it; {}", missing.join(", and ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_missing_part_is_named_until_it_is_there() {
        let root = tempfile::tempdir().unwrap();
        let add = |file: &str| {
            let path = root.path().join(file);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, "").unwrap();
        };
        let named = |capabilities: &str| {
            let variable = |name: &str| (name == "NVIDIA_DRIVER_CAPABILITIES").then(|| capabilities.to_owned());
            let advice = advice(root.path(), variable)?;
            Some(["start the container", "libvulkan1", "nvidia_icd.json", "libegl1"].map(|part| advice.contains(part)))
        };
        assert_eq!(named("compute,utility"), None);
        add("dev/nvidiactl");
        assert_eq!(named("compute,utility"), Some([true, true, true, false]));
        assert_eq!(named("compute, graphics"), Some([false, true, true, false]));
        add("usr/lib64/libvulkan.so.1");
        add("usr/share/vulkan/icd.d/lvp_icd.x86_64.json");
        assert_eq!(named("all"), Some([false, false, true, false]));
        add(MOUNTED_ICD);
        assert!(advice(root.path(), |_| None).unwrap().contains(&format!("export VK_ICD_FILENAMES=/{MOUNTED_ICD} LD")));
        let exported = |name: &str| (name == "VK_ICD_FILENAMES").then(|| MOUNTED_ICD.to_owned());
        assert!(advice(root.path(), exported).unwrap().contains("libegl1"));
        add("etc/vulkan/icd.d/nvidia_icd.json");
        assert_eq!(named("all"), Some([false, false, false, true]));
    }
}
