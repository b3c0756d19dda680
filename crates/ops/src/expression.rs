//! Writes an expression as WGSL.

use tilemul_arithmetic::expression::{Expression, Function, Value};
use tilemul_kernel::shader::Shader;
use tilemul_kernel::shaders::{self, Module};

fn module_of(function: Function) -> &'static Module {
    use Function::*;
    match function.linked() {
        Add => &shaders::FUNCTIONS_ADD,
        Relu => &shaders::FUNCTIONS_RELU,
        Gelu => &shaders::FUNCTIONS_GELU,
        Silu => &shaders::FUNCTIONS_SILU,
        Sigmoid => &shaders::FUNCTIONS_SIGMOID,
        Tanh => &shaders::FUNCTIONS_TANH,
        Sub | Mul | Div => &shaders::FUNCTIONS_ARITHMETIC,
        Neg | Abs | Sign | Floor | Ceil | Round | Maximum | Minimum | Clamp | Where | Equal | NotEqual | Less
        | LessEqual | Greater | GreaterEqual => &shaders::FUNCTIONS_EXACT,
        Sqrt | Exp | Log | Pow => &shaders::FUNCTIONS_POWERS,
        Sin | Cos => &shaders::FUNCTIONS_SINES,
    }
}

/// Gives a shader `evaluate(inputs, constants)`, which takes an array of quads for each.
pub fn link(expression: &Expression, shader: &mut Shader, inputs: usize, constants: usize) {
    let name = |value| match value {
        Value::Input(index) => format!("x[{index}]"),
        Value::Constant(index) => format!("vec4f(c[{}][{}])", index / 4, index % 4),
        Value::Step(index) => format!("as_stored(s{index})"),
    };
    let mut text = format!("fn evaluate(x: array<vec4f, {inputs}>, c: array<vec4f, {}>) -> vec4f {{\n", constants / 4);
    for (index, step) in expression.steps.iter().enumerate() {
        let definition = step.function.definition();
        shader.link(module_of(step.function), "");
        text += &format!("let s{index} = apply_{}(", definition.name);
        step.arguments[..definition.arity].iter().for_each(|&argument| text.extend([&name(argument), ","]));
        text += ");\n";
    }
    let result = expression.steps.len().checked_sub(1).map_or("x[0]".into(), |last| format!("s{last}"));
    shader.add_text(format!("{text}return {result};\n}}\n"));
}
