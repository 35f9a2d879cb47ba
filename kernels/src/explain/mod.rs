//! Describes a kernel for people: its layouts, what was hoisted, its loops and its instructions.
//!
//! It runs the same planner and lowering as `generate`, so it describes the code that runs.

mod conv;

use crate::{
    Config, ElementType, Entry, GroupEncodings, Illegal, Isa, Problem, Remainder, TypedEncoding,
    entry::Parameter,
    ir::Function,
    kernel::{Encodings, encode},
    lower::{EMPTY_SLICE_GUARD, lower},
    plan::{AlignmentPlan, GroupPlan, HoistPlan, PackingMode, Plan, Plans, Side, has_remainder},
};

/// The layouts, remainders, hoisting, loop nest and disassembly of a kernel.
pub fn explain(problem: &Problem, config: &Config, isa: Isa) -> Result<String, Illegal> {
    let plans = Plans::new(problem, config, isa)?;
    let function = lower(&plans, Entry::Run);
    let mut sections = Vec::new();
    let variants =
        plans.variants.iter().map(|(up_to, plan)| (format!(" of the variant up to {up_to}"), plan));
    for (which, plan) in [(String::new(), &plans.main)].into_iter().chain(variants) {
        let algorithm = conv::algorithm(problem, plan);
        sections.extend(algorithm.map(|lines| section(&format!("Convolution{which}"), lines)));
        sections.push(section(&format!("Tile{which}"), tile(plan)));
        sections.push(section(&format!("Layouts{which}"), layouts(problem, plan)));
        sections.push(section(&format!("Remainders{which}"), remainders(plan)));
    }
    if plans.all().any(|plan| plan.config.fuse_pad) {
        sections.push(section("Fused padding", vec![guard(&function).to_owned()]));
    }
    sections.push(section("Hoisting", hoisting(&plans.main)));
    sections.push(format!("Loop nest\n{function}"));
    sections.push(section("Disassembly", isa.disassemble(&encode(&function, isa)?)));
    Ok(sections.join("\n"))
}

fn section(title: &str, lines: Vec<String>) -> String {
    lines.iter().fold(format!("{title}\n"), |text, line| text + "  " + line + "\n")
}

fn tile(plan: &Plan) -> Vec<String> {
    let (config, lanes) = (&plan.config, &plan.lanes);
    let mut lines = vec![format!(
        "{}x{}x{}, vectors of {} {} along {}, at most {} of {} registers",
        config.tile_m,
        config.tile_n,
        config.tile_k,
        lanes.count,
        lanes.sum,
        config.vectorize,
        plan.registers(),
        plan.capabilities.registers
    )];
    if lanes.k_per_step() > 1 {
        lines.push(format!("a step takes {} values of K", lanes.k_per_step()));
    }
    if lanes.per_sum > 1 {
        lines.push(format!("{} lanes make one result", lanes.per_sum));
    }
    for side in Side::BOTH.into_iter().filter(|&side| plan.axes[side].is_cyclic()) {
        let what = ["rows", "columns"][side];
        lines.push(format!("{what} are dealt to the tiles in turn, so each tile's lie far apart"));
    }
    lines.extend(alignment(plan));
    lines.extend(plan.groups.iter().flat_map(|groups| products_of_groups(plan, groups)));
    lines.extend(plan.offsets_a().then(|| {
        format!(
            "A moves by 128 into {}, and the sums of B's columns correct that",
            lanes.input(Side::A)
        )
    }));
    lines
}

fn products_of_groups(plan: &Plan, groups: &GroupPlan) -> Vec<String> {
    let (span, [a, b]) = (groups.span, Side::BOTH.map(|side| plan.lanes.input(side)));
    let sums = if groups.has_short_sums { ElementType::I16 } else { plan.lanes.mac.sum };
    let rounding = format!("A is rounded to 8 bits, with a scale for every {span} values");
    let products = match groups.folds() {
        true => {
            format!("products of {a} and {b} are summed in {sums}, and scaled every {span} values")
        }
        false => "the weights are scaled before they are multiplied".to_owned(),
    };
    let decoding = "each tile decodes the weights that it loads".to_owned();
    let lines =
        [(plan.rounds_a(), rounding), (groups.decodes_in_tiles(), decoding), (true, products)];
    lines.into_iter().filter_map(|(holds, line)| holds.then_some(line)).collect()
}

fn alignment(plan: &Plan) -> Option<String> {
    let (side, remedy) = match &plan.alignment {
        AlignmentPlan::Ignore => return None,
        AlignmentPlan::PeelN(_) => (Side::B, "the tiles shift along N, and the last wraps around"),
        AlignmentPlan::PeelK(side) => (*side, "the first and the last step along K are partial"),
        AlignmentPlan::Pack(_) => (plan.lanes.side, "it is packed"),
    };
    Some(format!("if {} is not aligned to {} bytes, {remedy}", side.name(), plan.address_period()))
}

fn layouts(problem: &Problem, plan: &Plan) -> Vec<String> {
    let Encodings { a, b, c, b_groups } = Encodings::of(problem, plan);
    let mode = |side: Side| match plan.inputs[side].mode {
        PackingMode::InPlace => "read in place",
        PackingMode::Identity => "read in place, since its layout is the identity",
        PackingMode::PaddedEdges => "read in place; only the current slice is padded",
        PackingMode::Fused => "packed by the first tile that reads each panel",
        PackingMode::Panel => "packed panel by panel",
        PackingMode::Block => "packed block by block",
        PackingMode::Whole => "packed whole, before the loops",
        PackingMode::Prepacked if plan.inputs[side].widens_panels => {
            "packed ahead, by pack_b, and widened panel by panel"
        }
        PackingMode::Prepacked => "packed ahead, by pack_b",
    };
    let results =
        if c.is_some() { "packed, and unpacked after the epilogue" } else { "written in place" };
    let line = |(name, how, encoding): (char, &str, Option<TypedEncoding>)| match encoding {
        Some(encoding) => format!("{name}: {how}: {}", serde_json::json!(encoding)),
        None => format!("{name}: {how}"),
    };
    let input = conv::input(plan);
    let lines = [
        ('A', input.as_deref().unwrap_or(mode(Side::A)), a),
        ('B', mode(Side::B), b),
        ('C', results, c),
    ]
    .map(line);
    lines.into_iter().chain(b_groups.into_iter().flat_map(group_layouts)).collect()
}

fn group_layouts(GroupEncodings { inline, scales, zeros }: GroupEncodings) -> Vec<String> {
    let place = if inline { "after each tile of B" } else { "after all of B" };
    let line = |what, place, encoding| format!("{what}: {place}: {}", serde_json::json!(encoding));
    let zeros = zeros.map(|zeros| line("zero points", "after the scales", zeros));
    [line("scales", place, scales)].into_iter().chain(zeros).collect()
}

fn remainders(plan: &Plan) -> Vec<String> {
    let (problem, config) = (&*plan.problem, &plan.config);
    let line = |(name, size, tile, remainder): (char, crate::Size, u32, Remainder)| match size
        .fixed()
    {
        _ if !has_remainder(size, tile) && remainder == Remainder::Peel => format!("{name}: none"),
        Some(size) => {
            format!("{name}: {remainder}, for {} left by steps of {tile}", size % u64::from(tile))
        }
        None => format!("{name}: {remainder}, for what steps of {tile} leave at run time"),
    };
    let dims = [
        ('M', plan.axes[Side::A].size, config.tile_m, config.remainder_m),
        ('N', plan.axes[Side::B].size, config.tile_n, config.remainder_n),
        (
            'K',
            problem.k,
            plan.direct().map_or(plan.unit_k(), |_| config.tile_k),
            config.remainder_k,
        ),
    ];
    let mut lines = dims.map(line);
    for (line, axis) in lines.iter_mut().zip(plan.axes) {
        let runs = axis.balanced_runs().into_iter().flatten().filter(|&(count, _)| count > 0);
        line.extend(runs.map(|(count, size)| format!("; {count} of {size}")));
        let fringe = (axis.fringe > 0).then_some(axis.fringe);
        line.extend(fringe.map(|width| format!("; then a fringe of {width}, vectorised along K")));
    }
    lines.into()
}

/// Says whether a fused pad kept its branch for slices that lie wholly past the end.
fn guard(function: &Function) -> &'static str {
    if function.has_branch(EMPTY_SLICE_GUARD) {
        "empty-slice guard: needed, since a whole vector of the last tile may lie beyond a dynamic size"
    } else {
        "no empty-slice guard: the bounds prove that no slice is empty"
    }
}

fn hoisting(plan: &Plan) -> Vec<String> {
    let HoistPlan { producers: steps, blocked, hoisted } = &plan.hoisting;
    let list = |steps: &[_]| steps.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let movable = blocked.map_or(steps.len(), |(index, _)| index);
    let mut lines = Vec::new();
    if *hoisted > 0 {
        lines.push(format!("moved into pack_b: {}, pack", list(&steps[..*hoisted])));
    }
    if *hoisted < movable {
        let hoist = plan.config.hoist;
        lines.push(format!(
            "could move, but hoist is {hoist}, so in the call: {}",
            list(&steps[*hoisted..movable])
        ));
    }
    if let Some((index, value)) = blocked {
        let value = Parameter::new(&plan.problem, *value, false).name;
        lines.push(format!(
            "in the call, because {value} is a run-time value: {}",
            list(&steps[*index..])
        ));
    }
    if plan.hoisting.scales_in_call() {
        lines.push("the scale is applied to the accumulators".to_owned());
    }
    if *hoisted > 0 && plan.problem.m.is_dynamic() {
        lines.push("the dynamic m blocks nothing: no data of B depends on it".to_owned());
    }
    lines
}
