//! What can be checked of the shaders without a GPU.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Expression, Module, TypeInner};

use super::*;

fn variant(dim: usize) -> Variant {
    Variant {
        dim,
        precision: Storage::F32,
        bags: false,
        bag_run: 1,
        one_sided_dims: None,
        softmax: false,
        column_groups: 3,
    }
}

/// Every value of every choice, though not every combination.
pub fn variants() -> [Variant; 9] {
    [
        Variant { column_groups: 2, ..variant(4) },
        Variant { bags: true, bag_run: 16, ..variant(100) },
        Variant { bags: true, one_sided_dims: Some(20), ..variant(100) },
        Variant { bags: true, precision: Storage::F16, ..variant(100) },
        variant(64),
        variant(128),
        Variant { softmax: true, precision: Storage::F16, column_groups: 4, ..variant(300) },
        Variant { bags: true, softmax: true, ..variant(513) },
        Variant { column_groups: 4, ..variant(2051) },
    ]
}

fn compile(shader: Shader, variant: &Variant) -> (Module, ModuleInfo) {
    let source = shader.source(variant);
    let module =
        naga::front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::IMMEDIATES).validate(&module);
    let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    (module, info)
}

fn spirv(module: &Module, info: &ModuleInfo) -> Vec<u32> {
    use naga::back::spv;
    let options = spv::Options {
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        ..Default::default()
    };
    spv::write_vec(module, info, &options, None).unwrap()
}

fn msl(module: &Module, info: &ModuleInfo) -> String {
    use naga::back::msl;
    let options = msl::Options { lang_version: (2, 1), ..Default::default() };
    msl::write_string(module, info, &options, &Default::default()).unwrap().0
}

fn hlsl(module: &Module, info: &ModuleInfo) -> String {
    use naga::back::hlsl;
    // FXC goes no further than this model.
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V5_1,
        immediates_target: Some(hlsl::BindTarget::default()),
        ..Default::default()
    };
    let mut source = String::new();
    let written = hlsl::Writer::new(&mut source, &options, &Default::default()).write(module, info, None).unwrap();
    assert!(written.entry_point_names.iter().all(Result::is_ok));
    source
}

/// Whether any function reaches into a vector variable by an index that is not a constant. FXC cannot store there.
fn indexes_a_vector_variable(module: &Module, info: &ModuleInfo) -> bool {
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    functions.chain([(&module.entry_points[0].function, info.get_entry_point(0))]).any(|(function, info)| {
        function.expressions.iter().any(|(_, expression)| {
            let &Expression::Access { base, index } = expression else { return false };
            let is_constant = matches!(function.expressions[index], Expression::Constant(_) | Expression::Literal(_));
            let space = match *info[base].ty.inner_with(&module.types) {
                TypeInner::Pointer { base, space } if matches!(module.types[base].inner, TypeInner::Vector { .. }) => {
                    space
                }
                TypeInner::ValuePointer { size: Some(_), space, .. } => space,
                _ => return false,
            };
            !is_constant && matches!(space, AddressSpace::Function | AddressSpace::WorkGroup | AddressSpace::Private)
        })
    })
}

#[test]
fn every_variant_suits_vulkan_metal_and_dx12_on_any_card() {
    for (variant, shader) in variants().into_iter().flat_map(|variant| Shader::ALL.map(|shader| (variant, shader))) {
        let name = format!("{shader:?} for {variant:?}");
        let (module, info) = compile(shader, &variant);
        let sizes_in = |is_wanted: fn(AddressSpace) -> bool| {
            let globals = module.global_variables.iter().filter(move |(_, global)| is_wanted(global.space));
            globals.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx()))
        };
        assert!(sizes_in(|space| space == AddressSpace::WorkGroup).sum::<u32>() <= 16 << 10, "{name}");
        assert!(sizes_in(|space| space == AddressSpace::Immediate).sum::<u32>() <= 64, "{name}");
        assert!(sizes_in(|space| matches!(space, AddressSpace::Storage { .. })).count() <= 8, "{name}");
        assert!(module.entry_points[0].workgroup_size.iter().product::<u32>() <= 256, "{name}");

        assert!(spirv(&module, &info).len() > 100, "{name}");
        assert!(msl(&module, &info).contains("kernel void main_"), "{name}");
        assert!(hlsl(&module, &info).contains("[numthreads("), "{name}");
        // FXC takes a barrier only in a loop whose bound it can see to be uniform.
        assert!(!shader.source(&variant).contains("workgroupUniformLoad"), "{name}");
        assert!(!indexes_a_vector_variable(&module, &info), "{name}");
    }
}

#[test]
fn a_store_that_fxc_would_reject_is_noticed() {
    let source =
        "@compute @workgroup_size(4) fn main(@builtin(local_invocation_index) i: u32) { var v: vec4f; v[i] = 1.0; }";
    let module = naga::front::wgsl::parse_str(source).unwrap();
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module).unwrap();
    assert!(indexes_a_vector_variable(&module, &info));
}

#[test]
fn shared_structs_have_the_same_layout_in_rust_and_wgsl() {
    let modules = Shader::ALL.map(|shader| compile(shader, &variant(100)).0);
    for (name, size, mut fields) in parameters::layouts() {
        let mut types = modules.iter().flat_map(|module| module.types.iter());
        let (_, found) = types.find(|(_, kind)| kind.name.as_deref() == Some(name)).unwrap();
        let TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is not a struct") };
        match name {
            "Batch" => fields.push(("words", size)),
            "Results" => fields.push(("losses", size)),
            _ => assert_eq!(*span as usize, size, "{name}"),
        }
        let theirs = members.iter().map(|member| (member.name.as_deref().unwrap(), member.offset as usize));
        assert_eq!(theirs.collect::<Vec<_>>(), fields);
    }
}

/// For a look at what a driver's compiler makes of them.
#[test]
#[ignore = "writes files"]
fn write_spirv() {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("target/spirv");
    std::fs::create_dir_all(&folder).unwrap();
    for dim in [32, 128, 300] {
        let plain = variant(dim);
        let half = Variant { precision: Storage::F16, ..plain };
        let wide = Variant { column_groups: 4, ..plain };
        let bags = Variant { bags: true, column_groups: 2, ..plain };
        for (label, variant) in [("plain", plain), ("f16", half), ("wide", wide), ("bags", bags)] {
            for shader in Shader::ALL {
                let (module, info) = compile(shader, &variant);
                let file = folder.join(format!("{}-{dim}-{label}.spv", shader.name()));
                std::fs::write(&file, bytemuck::cast_slice(&spirv(&module, &info))).unwrap();
                assert!(file.metadata().unwrap().len() > 0);
            }
        }
    }
}
