use crate::generate::{along_rows, device, product, shape, size, strided, topk_operands};
use crate::wgsl::check;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use tilemul::core::dtype::{Dtype, Operand};
use tilemul::kernel::dispatch::Dispatch;
use tilemul::kernel::method::{Choice, Method};
use tilemul::kernel::profile::{Class, Profile};
use tilemul::kernel::shader::Shader;
use tilemul::kernel::tile::Tile;
use tilemul::ops::operation::{Operands, Operation};
use tilemul::ops::topk::TopK;
use tilemul::shaders::{self, Module};

fn forcing(method: Method) -> Dispatch {
    let gpu = Profile { forced: Some(Choice { method, splits: 1 }), ..Profile::new(Class::Large) };
    let floats = Operand::whole(Dtype::F32, 10_000);
    product(100, 100, 100).plan(&Operands { inputs: vec![Some(floats); 2], output: floats }, &gpu).dispatches.remove(0)
}

#[test]
fn every_file_is_in_a_valid_shader_that_matches_its_plan() {
    let strategy = (strided(7), along_rows(2, 15), size(15), size(8), device(24));
    let (mut runner, mut seen) = (TestRunner::deterministic(), Vec::<Shader>::new());
    for _ in 0..500 {
        let ((operands, operation), (rows, row_operations), length, k, gpu) =
            strategy.new_tree(&mut runner).unwrap().current();
        let mut plans = vec![operation.plan(&operands, &gpu)];
        plans.extend(row_operations.iter().map(|operation| operation.plan(&rows, &gpu)));
        let pieces = TopK::pieces(&shape(&[2, length]), k.min(length) as u64, &gpu.limits).unwrap();
        plans.extend(pieces.iter().map(|piece| piece.plan(&topk_operands(piece), &gpu)));
        for dispatch in plans.iter().flat_map(|plan| plan.dispatches.iter().take(5)) {
            if !seen.contains(&dispatch.shader) {
                check(dispatch);
                seen.push(dispatch.shader.clone());
            }
        }
    }
    let linked: Vec<_> = seen.iter().flat_map(Shader::modules).map(|(module, _)| module).collect();
    for (name, module) in shaders::ALL {
        assert!(linked.contains(module), "no operation of tests/native/generate.rs uses {name}");
    }
}

#[test]
fn every_tile_that_can_be_made_is_valid() {
    assert_eq!(Tile::new([96, 64, 16], [8, 8]), None);
    let mut made = 0;
    for (m, n) in [(4, 4), (16, 48), (24, 32), (96, 64), (40, 128), (128, 128)] {
        for (k, own) in
            [(4, [4, 4]), (8, [8, 4]), (24, [4, 4]), (32, [4, 12]), (16, [12, 8]), (32, [4, 4]), (16, [2, 4])]
        {
            if let Some(tile) = Tile::new([m, n, k], own) {
                check(&forcing(Method::Tiled(tile)));
                made += 1;
            }
        }
    }
    assert!(made >= 5, "{made}");
}

#[test]
fn a_tiled_kernel_keeps_only_its_loops_over_k() {
    let tile = Tile::new([64, 128, 16], [8, 8]).unwrap();
    assert_eq!(forcing(Method::Tiled(tile)).shader.source().unwrap().matches("for (").count(), 2);
}

#[test]
fn a_marked_loop_is_unrolled_or_refused() {
    static COUNTED: Module =
        Module { imports: &[], text: "const N = 2u;\n/* unroll */ for (var i = 0u; i < N; i++) { f(i); }\n" };
    static STRIDED: Module =
        Module { imports: &[], text: "/* unroll */ for (var i = 0u; i < 4u; i += 2u) { f(i); }\n" };
    let mut counted = Shader::new(&COUNTED);
    counted.set("N", 3);
    assert_eq!(counted.source().unwrap().matches("f(i)").count(), 3);
    assert_eq!(Shader::new(&STRIDED).source(), None);
    counted.set("UNDECLARED", 1);
    assert_eq!(counted.source(), None);
}
