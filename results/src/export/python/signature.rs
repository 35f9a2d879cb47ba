//! A kernel's functions as Python sees them.
//!
//! They take the C function's arrays without scratch, and C as `out`. Sizes and leading dimensions
//! come from the arrays, so they are no parameters.

use tilewright_kernels::{
    ElementType, Entry, Problem, Size,
    internal::{ArgumentKind, Dimension, Operand, Parameter},
};

/// `run` or `pack_b`.
pub(super) struct Signature<'a> {
    pub problem: &'a Problem,
    pub entry: Entry,
    /// `out` comes last. Each array has its place among those of the C function.
    pub parameters: Vec<(Parameter, usize)>,
}

impl<'a> Signature<'a> {
    pub fn all(problem: &'a Problem) -> Vec<Self> {
        let entries = [Entry::Run].into_iter().chain(problem.const_b.then_some(Entry::PackB));
        entries.map(|entry| Self::new(problem, entry)).collect()
    }

    fn new(problem: &'a Problem, entry: Entry) -> Self {
        let (mut parameters, mut out, mut slot) = (Vec::new(), None, 0);
        for parameter in entry.parameters(problem) {
            let kind = parameter.kind;
            match kind {
                ArgumentKind::Operand(operand) if operand.is_output() => {
                    out = Some((Parameter { name: "out".into(), ..parameter }, slot))
                }
                ArgumentKind::PackedB if entry == Entry::PackB => {}
                ArgumentKind::Operand(_)
                | ArgumentKind::PackedB
                | ArgumentKind::Alpha
                | ArgumentKind::Beta => parameters.push((parameter, slot)),
                _ => {}
            }
            slot += usize::from(matches!(kind, ArgumentKind::Operand(_)));
        }
        parameters.extend(out);
        Self { problem, entry, parameters }
    }

    pub fn name(&self) -> &'static str {
        if self.entry == Entry::Run { "run" } else { "pack_b" }
    }

    /// The dimensions along an array's axes. A batch of one product has no axis, while images have
    /// theirs, as in frameworks.
    pub fn axes(&self, operand: &Operand) -> Vec<Dimension> {
        let has_batch = self.problem.batch != Size::Static(1) || self.problem.conv.is_some();
        let has_axis = |&it: &Dimension| it != Dimension::Batch || has_batch;
        operand.dimensions().into_iter().flatten().filter(has_axis).collect()
    }

    /// As Python writes a tuple, with each dimension's name, and its size if that is static.
    pub fn shape(&self, operand: &Operand) -> String {
        let axis = |it: Dimension| {
            let grouping = operand.grouping.filter(|_| it == Dimension::K);
            let (name, unit) =
                grouping.map_or((it.to_string(), 1), |it| ("groups".into(), it.size));
            let size = self.problem.dimensions()[it].fixed().map(|size| size.div_ceil(unit.into()));
            size.map_or(name.clone(), |size| format!("{name}={size}"))
        };
        let within_group =
            operand.grouping.filter(|it| it.elements > 1).map(|it| it.elements.to_string());
        let axes = match operand.tensor_axes() {
            Some(image) => {
                let batch = (!operand.is_shared()).then(|| axis(Dimension::Batch));
                let image = image.iter().map(|(name, size)| format!("{name}={size}"));
                Vec::from_iter(batch.into_iter().chain(image))
            }
            None => Vec::from_iter(self.axes(operand).into_iter().map(axis).chain(within_group)),
        };
        format!("({}{})", axes.join(", "), if axes.len() == 1 { "," } else { "" })
    }

    /// The list of parameters, with their defaults, and with annotations for a stub.
    pub fn declaration(&self, is_typed: bool) -> String {
        let number = if self.problem.dtype.is_float() { "float" } else { "int" };
        let declare = |(Parameter { name, kind, .. }, _): &(Parameter, usize)| {
            let (star, annotation, default) = match kind {
                ArgumentKind::Operand(it) if it.is_output() => {
                    ("*, ", format!("{} | None", array_type(it.element)), Some("None"))
                }
                ArgumentKind::Operand(it) => ("", array_type(it.element), None),
                ArgumentKind::Alpha => ("", number.into(), Some("1")),
                ArgumentKind::Beta => ("", number.into(), Some("0")),
                _ => ("", "PackedB".into(), None),
            };
            let (annotation, equals) =
                if is_typed { (format!(": {annotation}"), " = ") } else { (String::new(), "=") };
            format!(
                "{star}{name}{annotation}{}",
                default.map_or(String::new(), |it| equals.to_owned() + it)
            )
        };
        Vec::from_iter(self.parameters.iter().map(declare)).join(", ")
    }

    pub fn result_type(&self) -> String {
        if self.entry == Entry::Run { array_type(self.problem.c_dtype()) } else { "PackedB".into() }
    }

    /// Its purpose, an empty line, and a line for each parameter.
    pub fn documentation(&self) -> Vec<String> {
        let parameters = self.parameters.iter().map(|(it, _)| self.describe(it));
        self.purpose().into_iter().chain([String::new()]).chain(parameters).collect()
    }

    fn purpose(&self) -> Vec<String> {
        let [b, c] = Entry::nouns(self.problem);
        if self.entry != Entry::Run {
            return vec![format!("Packs {b}, once, for any number of calls.")];
        }
        let takes_one_image =
            self.problem.conv.is_some() && self.problem.batch.fixed().is_none_or(|it| it == 1);
        let unbatched = "One image may come without the batch axis, and a new array then has none.";
        let purpose = format!("Computes {c} in out, or in a new array, and returns it.");
        [purpose].into_iter().chain(takes_one_image.then(|| unbatched.into())).collect()
    }

    fn describe(&self, Parameter { name, kind, description, .. }: &Parameter) -> String {
        match kind {
            ArgumentKind::Operand(it) => {
                // What follows the colon in a convolution's description would repeat the shape.
                let meaning = description.split_once(": ").filter(|_| it.unfolding.is_some());
                let meaning = meaning.map_or(description.as_str(), |(meaning, _)| meaning);
                format!(
                    "{name}: {} of shape {}; {meaning}",
                    numpy_type(it.element).0,
                    self.shape(it)
                )
            }
            ArgumentKind::PackedB => format!("{name}: from pack_b"),
            _ => format!("{name}: {description}"),
        }
    }
}

/// NumPy's name of a type, and its letters in the buffer protocol. It has no `bf16`, so that is
/// passed as its bits.
pub(super) fn numpy_type(element: ElementType) -> (&'static str, &'static str) {
    match element {
        ElementType::F32 => ("float32", "f"),
        ElementType::F64 => ("float64", "d"),
        ElementType::F16 => ("float16", "e"),
        ElementType::I8 => ("int8", "b"),
        ElementType::U8 => ("uint8", "B"),
        ElementType::I16 => ("int16", "h"),
        ElementType::I32 => ("int32", "il"),
        _ => ("uint16", "H"),
    }
}

fn array_type(element: ElementType) -> String {
    format!("NDArray[numpy.{}]", numpy_type(element).0)
}
