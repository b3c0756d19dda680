//! Checks a dispatch against its shader with naga, a second WGSL compiler, and with WebKit's if `WGSLC` names that.

use naga::valid::{Capabilities, ValidationFlags, Validator};
use naga::{AddressSpace, Handle, Module, StorageAccess, Type, TypeInner};
use tilemul_kernel::dispatch::{Dispatch, Mode};
use tilemul_kernel::shaders;

fn fields(module: &Module, of: Handle<Type>, path: &str, offset: usize) -> Vec<(String, String, usize)> {
    let name = |scalar: naga::Scalar| if scalar == naga::Scalar::F32 { "f32" } else { "u32" };
    match &module.types[of].inner {
        TypeInner::Struct { members, .. } => {
            let path = |member: &naga::StructMember| format!("{path}.{}", member.name.as_ref().unwrap());
            members
                .iter()
                .flat_map(|member| fields(module, member.ty, &path(member), offset + member.offset as usize))
                .collect()
        }
        TypeInner::Scalar(scalar) => vec![(path.into(), name(*scalar).into(), offset)],
        TypeInner::Vector { size, scalar } => {
            vec![(path.into(), format!("vec{}<{}>", *size as u8, name(*scalar)), offset)]
        }
        other => panic!("{other:?} in a uniform"),
    }
}

pub fn compile_with_webkit(source: &str) {
    static NOTICE: std::sync::Once = std::sync::Once::new();
    let Some(compiler) = std::env::var_os("WGSLC") else {
        // The harness would hide what `eprintln!` prints in a test that passes.
        let notice = b"\nleft out: WebKit's compiler, since WGSLC is not set\n";
        return NOTICE.call_once(|| std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap());
    };
    let file = format!("{}/{:?}.wgsl", env!("CARGO_TARGET_TMPDIR"), std::thread::current().id());
    std::fs::write(&file, source).unwrap();
    let output = std::process::Command::new(compiler).arg(&file).output().unwrap();
    assert!(output.status.success(), "{}\n{source}", String::from_utf8_lossy(&output.stderr));
}

/// Returns the invocations and the bytes of memory of a workgroup.
pub fn check(dispatch: &Dispatch) -> (usize, usize) {
    let shader = &dispatch.shader;
    let mut source = shader.source().unwrap_or_else(|_| panic!("{shader:?} does not match its files"));
    // naga lacks the draft syntax of subgroup matrices, so only the parameters of that kernel are checked.
    let is_draft = shader.modules().contains(&(&shaders::MATMUL_MMA, ""));
    if is_draft {
        let structs: String = source.lines().filter(|line| line.starts_with("struct ")).collect();
        source = structs + "@group(0) @binding(0) var<uniform> params: Params;";
    }
    let module =
        naga::front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let info = Validator::new(ValidationFlags::all(), Capabilities::empty()).validate(&module);
    let info = info.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let in_space = |space| {
        module.global_variables.iter().map(|(_, variable)| variable).filter(move |variable| variable.space == space)
    };

    let params = in_space(AddressSpace::Uniform).next().unwrap();
    let written: Vec<_> =
        dispatch.fields.iter().map(|(path, kind, offset)| (path.clone(), kind.to_string(), *offset)).collect();
    assert_eq!(fields(&module, params.ty, "params", 0), written);
    if is_draft {
        return (0, 0);
    }

    // WebKit takes a struct of builtins as non-uniform, and then refuses the barriers that depend on it.
    assert!(module.entry_points[0].function.arguments.iter().all(|argument| argument.binding.is_some()), "{shader:?}");

    let shared =
        in_space(AddressSpace::WorkGroup).map(|variable| module.types[variable.ty].inner.size(module.to_ctx()));

    // A pipeline's layout comes from its plan, so that must have each binding that the shader uses, in the same mode.
    let used = module.global_variables.iter().filter(|(handle, _)| !info.get_entry_point(0)[*handle].is_empty());
    let is_written = |space| matches!(space, AddressSpace::Storage { access } if access.contains(StorageAccess::STORE));
    let mut declared: Vec<_> = used.filter_map(|(_, it)| Some((it.binding?.binding, is_written(it.space)))).collect();
    declared.sort();
    let planned = [false].into_iter().chain(dispatch.bindings.iter().map(|binding| binding.mode == Mode::Write));
    assert_eq!(declared, (0..).zip(planned).collect::<Vec<_>>(), "{shader:?}");
    let bytes = shared.sum::<u32>() as usize;
    // WebKit's command line knows only the default limits.
    if bytes <= 16384 {
        compile_with_webkit(&source);
    }
    (module.entry_points[0].workgroup_size[0] as usize, bytes)
}
