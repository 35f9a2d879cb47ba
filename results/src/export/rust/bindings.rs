//! Writes the safe Rust functions of one problem.
//!
//! Each checks every slice against its operand's shape and strides, and only then calls the chosen
//! target's kernel. Those checks are what makes the `unsafe` in the exported code sound.

use std::fmt::{self, Display, Formatter};

use tilewright_kernels::{
    Entry, Problem,
    internal::{ArgumentKind, Dimension, Grouping, Ld, Operand, Parameter},
};

use crate::Answer;

pub(super) struct Bindings<'a> {
    /// One for each target.
    pub answers: Vec<&'a Answer>,
    /// Where each one's code begins in the image.
    pub starts: Vec<usize>,
}

impl Display for Bindings<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "use super::__runtime::{{self as runtime, Error, Part}};\n")?;
        if self.problem().const_b {
            self.packed_b(f)?;
        }
        self.run(f)?;
        self.parts(f)
    }
}

impl Bindings<'_> {
    pub fn problem(&self) -> &Problem {
        &self.answers[0].problem
    }

    fn run(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parameters = self.safe_parameters(Entry::Run);
        let [_, c] = Entry::nouns(self.problem());
        writeln!(f, "/// Computes {c} on this thread.\n///{}", parameter_docs(&parameters))?;
        writeln!(f, "pub fn run({}) -> Result<(), Error> {{", self.parameter_list(Entry::Run, ""))?;
        self.prepare(f, "()")?;
        self.function(f, "kernel", Entry::Run)?;
        writeln!(
            f,
            "    // SAFETY: the operands fit the sizes, and scratch has the size asked for."
        )?;
        let call = self.call("kernel", Entry::Run);
        writeln!(f, "    runtime::with_scratch(scratch_bytes, |scratch| unsafe {{ {call} }});")?;
        writeln!(f, "    Ok(())\n}}\n")
    }

    fn parts(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parameters = self.parameter_list(Entry::Run, "'a ");
        let c = if self.problem().conv.is_some() { "It" } else { "C" };
        writeln!(
            f,
            "/// The work of [`run`], cut up for any threads. {c} is complete once all have run."
        )?;
        writeln!(f, "pub fn parts<'a>({parameters}) -> Result<Vec<Part<'a>>, Error> {{")?;
        self.prepare(f, "Vec::new()")?;
        self.number(f, "count", Entry::Parts)?;
        self.function(f, "kernel", Entry::Part)?;
        writeln!(
            f,
            "    // SAFETY: as in `run`. Each part runs at most once, on elements of its own."
        )?;
        let call = self.call("kernel", Entry::Part);
        writeln!(
            f,
            "    Ok(Part::all(count, scratch_bytes, move |scratch, part| unsafe {{ {call} }}))\n}}"
        )
    }

    /// Writes what `run` and `parts` start with: the checks, an early return if C is empty, and the
    /// size of scratch.
    fn prepare(&self, f: &mut Formatter<'_>, nothing: &str) -> fmt::Result {
        self.checks(f, Entry::Run)?;
        if self.problem().const_b {
            writeln!(f, "    let b = b.0.made_for({})?;", self.packed_sizes())?;
        }
        writeln!(
            f,
            "    if batch == 0 || m == 0 || n == 0 {{\n        return Ok({nothing});\n    }}"
        )?;
        self.number(f, "scratch_bytes", Entry::ScratchBytes)
    }

    fn packed_b(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let parameters = self.safe_parameters(Entry::PackB);
        let [b, _] = Entry::nouns(self.problem());
        writeln!(f, "/// The weights, in the layout that this CPU's kernel reads.")?;
        writeln!(f, "#[derive(Clone, Debug)]\npub struct PackedB(runtime::Packed);\n")?;
        writeln!(
            f,
            "/// Packs {b}, once, for any number of calls.\n///{}",
            parameter_docs(&parameters)
        )?;
        writeln!(
            f,
            "pub fn pack_b({}) -> Result<PackedB, Error> {{",
            self.parameter_list(Entry::PackB, "")
        )?;
        self.checks(f, Entry::PackB)?;
        self.number(f, "bytes", Entry::PackedBBytes)?;
        self.function(f, "pack", Entry::PackB)?;
        writeln!(
            f,
            "    // SAFETY: the operands fit the sizes, and `packed` has the size asked for."
        )?;
        let (sizes, call) = (self.packed_sizes(), self.call("pack", Entry::PackB));
        writeln!(
            f,
            "    Ok(PackedB(runtime::Packed::new(bytes, {sizes}, |packed| unsafe {{ {call} }})))\n}}\n"
        )
    }

    fn shares_b(&self) -> bool {
        let [_, b, _] = self.problem().matrices();
        b.is_shared()
    }

    /// The sizes that a packed B remembers, to refuse a call with other ones.
    fn packed_sizes(&self) -> &'static str {
        if self.shares_b() { "[1, n, k]" } else { "[batch, n, k]" }
    }

    /// The parameters that the caller of the safe function passes.
    fn safe_parameters(&self, entry: Entry) -> Vec<Parameter> {
        let is_packing = entry == Entry::PackB;
        let mut parameters = entry.parameters(self.problem());
        parameters.retain(|parameter| match parameter.kind {
            ArgumentKind::Scratch | ArgumentKind::Part => false,
            ArgumentKind::PackedB => !is_packing,
            ArgumentKind::Size(Dimension::Batch) => !(is_packing && self.shares_b()),
            _ => true,
        });
        parameters
    }

    fn parameter_list(&self, entry: Entry, lifetime: &str) -> String {
        let declare = |Parameter { name, kind, .. }: &Parameter| match kind {
            ArgumentKind::Operand(operand) => {
                let mutability = if operand.is_output() { "mut " } else { "" };
                format!("{name}: &{lifetime}{mutability}[{}]", operand.element.rust_name())
            }
            ArgumentKind::PackedB => format!("{name}: &{lifetime}PackedB"),
            ArgumentKind::Alpha | ArgumentKind::Beta => {
                format!("{name}: {}", self.problem().c_dtype().rust_name())
            }
            _ => format!("{name}: usize"),
        };
        Vec::from_iter(self.safe_parameters(entry).iter().map(declare)).join(", ")
    }

    /// Writes the statements that bind all four sizes, and turn each slice into a checked address.
    fn checks(&self, f: &mut Formatter<'_>, entry: Entry) -> fmt::Result {
        let parameters = self.safe_parameters(entry);
        let size = |dimension: Dimension| {
            let is_passed = parameters.iter().any(|it| it.kind == ArgumentKind::Size(dimension));
            let fixed = self.problem().dimensions()[dimension].fixed().unwrap_or(1);
            if is_passed { dimension.to_string() } else { fixed.to_string() }
        };
        let sizes = Dimension::ALL.map(size).join(", ");
        writeln!(f, "    let target = runtime::chosen()?;")?;
        writeln!(f, "    let [batch, m, n, k] = runtime::sizes([{sizes}])?;")?;
        for Parameter { name, kind, .. } in &parameters {
            let ArgumentKind::Operand(operand) = kind else { continue };
            let check = if operand.is_output() { "output" } else { "input" };
            let shape = stored_shape(operand).join(", ");
            // A shared operand is checked as a single matrix.
            let stride = operand.stride.filter(|_| !operand.is_shared());
            let ld = match operand.ld {
                Ld::Dynamic => format!("Some(runtime::size(ld{name})? as u64)"),
                ld => format!("{:?}", ld.fixed(None)),
            };
            let arguments = format!("{name:?}, {name}, [{shape}], {ld}, {stride:?}");
            writeln!(f, "    let {name} = runtime::{check}({arguments})?;")?;
        }
        Ok(())
    }

    /// Writes a statement that binds `name` to the chosen target's function.
    fn function(&self, f: &mut Formatter<'_>, name: &str, entry: Entry) -> fmt::Result {
        let offset = |(answer, start): (&&Answer, &usize)| {
            answer.kernel.functions().find(|&(found, _)| found == entry).map(|(_, at)| start + at)
        };
        let offsets: Vec<usize> =
            self.answers.iter().zip(&self.starts).filter_map(offset).collect();
        let raw = |parameter: &Parameter| match parameter.kind {
            ArgumentKind::Size(_) | ArgumentKind::Ld(_) | ArgumentKind::Part => "usize",
            ArgumentKind::Alpha | ArgumentKind::Beta => self.problem().c_dtype().rust_name(),
            _ => "runtime::Address",
        };
        let types = Vec::from_iter(entry.parameters(self.problem()).iter().map(raw)).join(", ");
        let result = if entry.c_return_type() == "void" { "" } else { " -> usize" };
        writeln!(
            f,
            "    // SAFETY: this is the function's signature, and the CPU can run its code."
        )?;
        writeln!(f, "    let {name}: unsafe extern \"C\" fn({types}){result} =")?;
        writeln!(
            f,
            "        unsafe {{ std::mem::transmute(runtime::address({offsets:?}[target])) }};"
        )
    }

    /// Writes statements that bind `name` to the result of a function that takes only sizes.
    fn number(&self, f: &mut Formatter<'_>, name: &str, entry: Entry) -> fmt::Result {
        self.function(f, name, entry)?;
        writeln!(f, "    // SAFETY: it touches no memory.")?;
        writeln!(f, "    let {name} = unsafe {{ {} }};", self.call(name, entry))
    }

    fn call(&self, function: &str, entry: Entry) -> String {
        let names = entry.parameters(self.problem()).into_iter().map(|parameter| parameter.name);
        format!("{function}({})", Vec::from_iter(names).join(", "))
    }
}

/// Expressions for the numbers of an operand's members, rows and columns.
fn stored_shape(operand: &Operand) -> [String; 3] {
    let mut shape = operand.dimensions().map(|it| it.map_or("1".into(), |it| it.to_string()));
    if let Some(Grouping { size, elements }) = operand.grouping {
        let factor = if elements > 1 { format!(" * {elements}") } else { String::new() };
        shape[2] = format!("k.div_ceil({size}){factor}");
    }
    // A convolution's input is not m x k, and only its batch can be dynamic.
    if operand.unfolding.is_some() {
        let [_, rows, columns] = operand.shape([0_u64; 4]);
        [shape[1], shape[2]] = [rows, columns].map(|size| size.to_string());
    }
    shape
}

fn parameter_docs(parameters: &[Parameter]) -> String {
    let line = |Parameter { name, description, kind, .. }: &Parameter| match kind {
        ArgumentKind::PackedB => format!("\n/// - `{name}`: from [`pack_b`]"),
        _ => format!("\n/// - `{name}`: {}", description.replace('[', "`[").replace(']', "]`")),
    };
    parameters.iter().map(line).collect()
}
