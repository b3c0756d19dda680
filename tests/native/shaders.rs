//! Validates shader variants with naga, a second WGSL compiler.

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, Module};
use tilemul::plan::dispatch::Dispatch;
use tilemul::plan::shader::{Access, Kernel, Shader};
use tilemul::problem::{Activation, Dtype};

/// `None` for the tensor-core kernel, whose draft syntax naga lacks.
fn validate(shader: &Shader) -> Option<(Module, ModuleInfo)> {
    let source = shader.source().unwrap_or_else(|| panic!("the constants of {shader:?} do not match its files"));
    if let Kernel::Mma { .. } = shader.kernel {
        return None;
    }
    let module =
        naga::front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));

    let shared = module.global_variables.iter().filter(|(_, variable)| variable.space == AddressSpace::WorkGroup);
    assert!(
        shared.map(|(_, variable)| module.types[variable.ty].inner.size(module.to_ctx())).sum::<u32>() <= 16384,
        "{shader:?}"
    );
    assert!(module.entry_points[0].workgroup_size[0] <= 128, "{shader:?}");
    Some((module, info))
}

/// A pipeline's automatic layout has exactly the bindings that its shader uses.
pub fn check_bindings(dispatch: &Dispatch) {
    let Some((module, info)) = validate(&dispatch.shader) else { return };
    let used = module.global_variables.iter().filter(|(handle, _)| !info.get_entry_point(0)[*handle].is_empty());
    let mut numbers: Vec<_> = used.filter_map(|(_, variable)| Some(variable.binding?.binding)).collect();
    numbers.sort();
    let bound = (1..).zip(&dispatch.bindings).filter(|(_, binding)| binding.is_some()).map(|(number, _)| number);
    assert_eq!(numbers, [0].into_iter().chain(bound).collect::<Vec<u32>>(), "{:?}", dispatch.shader);
}

#[test]
fn every_kernel_is_valid_with_every_access_and_epilogue() {
    for kernel in Kernel::all() {
        let accesses =
            [Dtype::F32, Dtype::F16].into_iter().flat_map(|dtype| [false, true].map(|quads| Access { dtype, quads }));
        let epilogues = [None].into_iter().chain(Activation::ALL.map(Some));
        // The two are independent, so stepping through both together covers each.
        for (access, fused) in accesses.cycle().zip(epilogues) {
            let (any, element) = (Some(access), Some(Access { quads: false, ..access }));
            let result = Some(Access { dtype: Dtype::F32, ..access });
            let access = match kernel {
                Kernel::Simple => [element, any, any, result],
                Kernel::Tiled { .. } | Kernel::Gemv { .. } => [any, any, any, result],
                Kernel::Reduce { .. } => [any, None, any, result],
                Kernel::Mma { .. } => [None, None, any, result],
                Kernel::MmaPack { .. } => [any, None, None, None],
                Kernel::Elementwise { .. } => [any, any, None, any],
                Kernel::Rows { .. } => [element, None, None, Some(Access { dtype: Dtype::F32, quads: false })],
                Kernel::TopkSelect | Kernel::TopkSort | Kernel::TopkMerge => {
                    [element.filter(|_| kernel != Kernel::TopkMerge), None, None, None]
                }
            };
            validate(&Shader { kernel, access, fused });
        }
    }
}

#[test]
fn a_tiled_kernel_keeps_only_its_loops_over_k() {
    let access = [Some(Access { dtype: Dtype::F32, quads: true }); 4];
    let shader = Shader { kernel: Kernel::Tiled { tile: 0, a_along_k: true, b_along_k: false }, access, fused: None };
    assert_eq!(shader.source().unwrap().matches("for (").count(), 2);
}
