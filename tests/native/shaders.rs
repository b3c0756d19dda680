use crate::generate::{
    ACTIVATIONS, along_rows, coded, device, for_indexes, for_models, roomy, shape, size, strided, topk_operands,
    transposes,
};
use crate::wgsl::check;
use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use tilemul_arithmetic::product::Gemm;
use tilemul_core::dtype::{Dtype, Operand};
use tilemul_kernel::barrier_probe::barrier_probe;
use tilemul_kernel::dispatch::Dispatch;
use tilemul_kernel::method::{Choice, Method};
use tilemul_kernel::profile::Profile;
use tilemul_kernel::shader::Shader;
use tilemul_kernel::shaders::{self, Module};
use tilemul_kernel::tile::{Staging, Tile};
use tilemul_kernel::tiles::{MIDDLING, PLAIN, QUICK, TILES};
use tilemul_ops::operation::{Operands, Operation, Tunable};
use tilemul_ops::topk::TopK;

fn forcing(tile: Tile, transpose_b: bool) -> Dispatch {
    let square = shape(&[100, 100]);
    let (_, product) =
        crate::generate::matmul(&square, &square, None, Gemm { transpose_b, ..Gemm::default() }).unwrap();
    product.with_tile(tile).plan(&Operands::packed(&product.layout), &roomy()).dispatches.remove(0)
}

#[test]
fn every_file_is_in_a_valid_shader_that_matches_its_plan() {
    let strategy = (strided(7), coded(10), transposes(7), along_rows(2, 15), size(15), size(8), device(24));
    let (mut runner, mut seen) = (TestRunner::deterministic(), Vec::<Shader>::new());
    for _ in 0..500 {
        let ((operands, operation), (blocks, on_blocks), (copied, transpose), (rows, row_operations), length, k, gpu) =
            strategy.new_tree(&mut runner).unwrap().current();
        let mut plans =
            vec![operation.plan(&operands, &gpu), transpose.plan(&copied, &gpu), on_blocks.plan(&blocks, &gpu)];
        let (for_model, on_model) = for_models(12).new_tree(&mut runner).unwrap().current();
        plans.push(on_model.plan(&for_model, &gpu));
        let (for_index, on_index) = for_indexes(9).new_tree(&mut runner).unwrap().current();
        plans.push(on_index.plan(&for_index, &gpu));
        plans.extend(on_model.plain().map(|plain| plain.plan(&for_model, &gpu)));
        plans.extend(row_operations.iter().map(|operation| operation.plan(&rows, &gpu)));
        let pieces = TopK::pieces(&shape(&[2, length]), k.min(length) as u64, &gpu.limits).unwrap();
        plans.extend(pieces.iter().map(|piece| piece.plan(&topk_operands(piece), &gpu)));
        for dispatch in plans.iter().flat_map(|plan| plan.dispatches.iter().take(5)) {
            if !seen.contains(&dispatch.shader) {
                let (invocations, bytes) = check(dispatch);
                assert!(dispatch.bindings.len() <= 8);
                assert!(gpu.forced.is_some() || (invocations <= 128 && bytes <= 16384));
                seen.push(dispatch.shader.clone());
            }
        }
    }
    let probe = seen.iter().find_map(barrier_probe).unwrap();
    check(&probe);
    seen.push(probe.shader);
    let (lu, operands) = crate::lu::system(64, 4, false, &roomy());
    for dispatch in lu.plan(&operands, &roomy()).dispatches.into_iter().take(4) {
        assert!(matches!(check(&dispatch), (..=128, ..=16384)));
        seen.push(dispatch.shader);
    }
    let linked: Vec<_> = seen.iter().flat_map(Shader::modules).map(|(module, _)| module).collect();
    for (name, module) in shaders::ALL {
        assert!(linked.contains(module), "no operation of tests/native/generate.rs uses {name}");
    }
}

#[test]
fn every_product_kernel_is_valid_with_every_access_and_epilogue() {
    let methods = [
        Method::Simple,
        Method::Gemv { team: 16 },
        Method::Tiled(MIDDLING),
        Method::Tiled(QUICK),
        Method::Tiled(PLAIN),
    ];
    let accesses = [Dtype::F32, Dtype::F16]
        .into_iter()
        .flat_map(|dtype| [0, 1].map(|offset| Operand { dtype, offset, capacity: 9999 }));
    let epilogues = ACTIVATIONS.map(Some).into_iter().chain([None]);
    for (operand, activation) in
        accesses.flat_map(|operand| epilogues.clone().map(move |activation| (operand, activation)))
    {
        for (method, splits, transpose_b) in
            methods.into_iter().flat_map(|method| [(method, 1, false), (method, 2, true)])
        {
            let (gemm, bias) =
                (Gemm { activation: activation.unwrap_or_default(), transpose_b, ..Gemm::default() }, shape(&[64]));
            let (_, mut product) =
                crate::generate::matmul(&shape(&[4, 64]), &shape(&[64, 64]), activation.and(Some(&bias)), gemm)
                    .unwrap();
            product.product.epilogue.accumulate = activation.is_some();
            let operands = Operands::new(vec![Some(operand); 3], Operand { dtype: Dtype::F32, ..operand });
            let gpu = Profile { forced: Some(Choice { method, splits }), ..roomy() };
            product.plan(&operands, &gpu).dispatches.iter().for_each(|dispatch| _ = check(dispatch));
        }
    }
}

#[test]
fn every_tile_that_can_be_made_is_valid() {
    assert_eq!(Tile::new([96, 64, 16], [8, 8], Staging::Shared { unrolled: 16 }), None);
    let mut tiles = TILES.to_vec();
    for (m, n) in [(4, 4), (16, 48), (24, 32), (96, 64), (40, 128), (128, 128)] {
        for (k, own) in
            [(4, [4, 4]), (8, [8, 4]), (24, [4, 4]), (32, [4, 12]), (48, [12, 8]), (4, [4, 12]), (16, [2, 4])]
        {
            let stagings = [Staging::Shared { unrolled: 1 }, Staging::Shared { unrolled: 3 }, Staging::Registers];
            tiles.extend(stagings.into_iter().filter_map(|staging| Tile::new([m, n, k], own, staging)));
        }
    }
    assert!(tiles.len() > TILES.len() + 10);
    for tile in tiles {
        for transpose in [false, true] {
            let (invocations, bytes) = check(&forcing(tile, transpose));
            assert!(invocations == tile.lanes() && bytes <= tile.workgroup_bytes(), "{tile:?}");
        }
    }
}

#[test]
fn a_tiled_kernel_keeps_only_its_loops_over_k() {
    assert_eq!(forcing(MIDDLING, false).shader.source().unwrap().matches("for (").count(), 2);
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
    assert!(Shader::new(&STRIDED).source().is_err());
    counted.set("UNDECLARED", 1);
    assert!(counted.source().is_err());
}

/// Any function may be fused into any kernel that takes an expression.
#[test]
fn functions_share_no_name_with_other_shaders() {
    let names = |of_functions: bool| {
        let modules = shaders::ALL.iter().filter(move |(name, _)| name.starts_with("FUNCTIONS_") == of_functions);
        modules.flat_map(|(_, module)| module.text.lines()).filter_map(|line| {
            let rest = ["fn ", "struct ", "const "].iter().find_map(|keyword| line.strip_prefix(keyword))?;
            rest.split(|letter: char| !letter.is_alphanumeric() && letter != '_').next()
        })
    };
    let shared: Vec<_> = names(true).filter(|name| names(false).any(|other| other == *name)).collect();
    assert!(shared.is_empty(), "{shared:?}");
}
