//! A shader variant: files linked together, with their constants and bindings set.

use crate::shaders::Module;
use crate::wgsl;
use tilemul_core::error::{Result, error};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Piece {
    Constant(u32, Name),
    /// The name replaces `OPERAND` in the file and in those that it imports.
    Module(&'static Module, Name),
    Binding(u32, Name),
}

#[derive(Clone, Copy, Debug)]
struct Name(&'static str);

impl PartialEq for Name {
    /// Variants are compared for each operation that is queued, and equal names nearly always share an address.
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0) || self.0 == other.0
    }
}

/// Everything that a pipeline depends on. Sizes are not in it, so a new shape compiles nothing.
#[derive(Clone, Debug, PartialEq)]
pub struct Shader {
    /// This tells nearly all unequal variants apart at once.
    digest: usize,
    pieces: Vec<Piece>,
    /// This is WGSL that comes from no file.
    text: String,
}

impl Shader {
    pub fn new(kernel: &'static Module) -> Self {
        let mut shader = Self { digest: 0, pieces: Vec::with_capacity(24), text: String::new() };
        shader.link(kernel, "");
        shader
    }

    fn push(&mut self, piece: Piece, digest: usize) {
        self.digest = self.digest.wrapping_mul(257).wrapping_add(digest);
        self.pieces.push(piece);
    }

    /// Adds a file whose functions the kernel calls without naming it, such as an operand's reader.
    pub fn link(&mut self, module: &'static Module, operand: &'static str) {
        self.push(Piece::Module(module, Name(operand)), std::ptr::from_ref(module).addr());
    }

    /// Adds generated code, such as an expression's.
    pub fn add_text(&mut self, text: String) {
        self.digest = text.bytes().fold(self.digest, |digest, byte| digest.wrapping_mul(257).wrapping_add(byte.into()));
        self.text += &text;
    }

    /// Gives a `const` line of the files another value.
    pub fn set(&mut self, name: &'static str, value: usize) {
        self.push(Piece::Constant(value as u32, Name(name)), value);
    }

    /// Defines `NAME_binding`.
    pub(super) fn number_binding(&mut self, name: &'static str, number: usize) {
        self.push(Piece::Binding(number as u32, Name(name)), number);
    }

    /// Lists each file once for each operand that it serves, after the files that it imports.
    pub fn modules(&self) -> Vec<(&'static Module, &'static str)> {
        fn visit(module: &'static Module, operand: &'static str, seen: &mut Vec<(&'static Module, &'static str)>) {
            if !seen.contains(&(module, operand)) {
                module.imports.iter().for_each(|import| visit(import, operand, seen));
                seen.push((module, operand));
            }
        }
        let mut modules = Vec::new();
        for piece in &self.pieces {
            if let Piece::Module(module, Name(operand)) = *piece {
                visit(module, operand, &mut modules);
            }
        }
        modules
    }

    /// Fails if a constant is not declared exactly once, or a marked loop cannot be unrolled.
    pub fn source(&self) -> Result<String> {
        let (mut source, mut constants) = (String::new(), Vec::new());
        for (module, operand) in self.modules() {
            source += &wgsl::rename(module.text, "OPERAND", operand);
        }
        source += &self.text;
        for piece in &self.pieces {
            match *piece {
                Piece::Constant(value, Name(name)) => constants.push((name, value as usize)),
                Piece::Binding(number, Name(name)) => source += &format!("const {name}_binding = {number};\n"),
                Piece::Module(..) => {}
            }
        }
        wgsl::specialise(&source, &constants)
            .ok_or_else(|| error!(GpuError, "a shader does not match its plan, which is a bug in tilemul"))
    }
}
