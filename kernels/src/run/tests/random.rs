//! Random problems and legal configs, drawn so that every knob and value comes up.

use rand::{RngExt, rngs::SmallRng, seq::IndexedRandom};

use crate::{ElementType::*, element::TYPE_PAIRS, plan::has_byte_products, *};

const PRIMES: [u64; 19] = [2, 3, 5, 7, 11, 13, 17, 19, 23, 29, 31, 37, 41, 43, 47, 53, 59, 61, 67];

pub struct Sample {
    pub problem: Problem,
    pub config: Config,
    /// Several, if the problem is dynamic.
    pub sizes: Vec<Sizes>,
}

fn pick<T: Copy>(rng: &mut SmallRng, values: &[T]) -> T {
    *values.choose(rng).unwrap()
}

fn size(rng: &mut SmallRng) -> u64 {
    match rng.random_range(0..4) {
        0 => pick(rng, &PRIMES),
        1 => (pick(rng, &[4, 6, 8, 12, 16]) * rng.random_range(1..=4) + rng.random_range(0..3)) - 1,
        2 => rng.random_range(1..=9),
        _ => rng.random_range(1..=70),
    }
}

fn dimension(rng: &mut SmallRng, size: u64) -> Size {
    if rng.random_bool(0.25) { Size::Dynamic { min: 1, max: size } } else { size.into() }
}

fn epilogue(rng: &mut SmallRng) -> Epilogue {
    let mut steps = Vec::from(Step::NAMES.map(|(_, step)| step));
    steps.push(Step::Clamp { low: -20.5, high: 30.25 });
    Epilogue((0..pick(rng, &[0, 0, 1, 2, 3])).map(|_| pick(rng, &steps)).collect())
}

fn coefficient(rng: &mut SmallRng, neutral: Coefficient) -> Coefficient {
    match rng.random_range(0..8) {
        0 => Coefficient::Static(pick(rng, &[-1.0, 0.5, 1.3, 3.0])),
        1 | 2 => Coefficient::Dynamic,
        _ => neutral,
    }
}

/// Often whole vectors, so that all rows of an operand are aligned alike.
fn regular_size(rng: &mut SmallRng) -> u64 {
    16 * rng.random_range(1..=5) + pick(rng, &[0, 0, 0, 0, 1, 2, 3, 4, 7])
}

fn problem(rng: &mut SmallRng, size: fn(&mut SmallRng) -> u64) -> Problem {
    let [m, n, k] = [(); 3].map(|()| size(rng)).map(|size| dimension(rng, size));
    let batch = pick(rng, &[1, 1, 1, 2, 3]);
    // Plain floats have the most configs, so they come up more often.
    let pairs = [&[(F32, F32), (F32, F32), (F64, F64)], &TYPE_PAIRS[..]].concat();
    let (dtype, b_dtype) = pick(rng, &pairs);
    let (dtype, b_dtype) =
        if rng.random_bool(0.1) { (F32, pick(rng, &[U4, I8])) } else { (dtype, b_dtype) };
    let base = Problem {
        b_bits: if b_dtype == I8 && rng.random_bool(0.35) { 7 } else { 8 },
        batch: dimension(rng, batch),
        dtype,
        b_dtype,
        const_b: rng.random_bool(0.35),
        ..Problem::new(m, n, k)
    };
    let is_grouped = b_dtype == U4 || ((dtype, b_dtype) == (F32, I8) && rng.random_bool(0.6));
    loop {
        let mut problem = Problem {
            trans_a: rng.random_bool(0.3),
            trans_b: rng.random_bool(0.4),
            b_scale: pick(
                rng,
                &[Scale::None, Scale::None, Scale::None, Scale::Const, Scale::Runtime],
            ),
            accumulate: rng.random_bool(0.3),
            alpha: coefficient(rng, Coefficient::ONE),
            beta: coefficient(rng, Coefficient::ZERO),
            epilogue: epilogue(rng),
            ..base.clone()
        };
        let [a, b, c] = problem.matrices().map(|operand| {
            let [_, rows, columns] = operand.shape(problem.largest_sizes().to_array());
            let ld = rng.random_bool(0.3).then(|| columns + rng.random_range(0..=16));
            let dense = rows * ld.unwrap_or(columns);
            let ld = if rng.random_bool(0.15) { Some(Problem::DYNAMIC_LD) } else { ld };
            (ld, pick(rng, &[None, None, Some(0), Some(dense + 5)]))
        });
        (
            (problem.lda, problem.stride_a),
            (problem.ldb, problem.stride_b),
            (problem.ldc, problem.stride_c),
        ) = (a, b, c);
        if is_grouped {
            add_groups(rng, &mut problem);
        }
        if let Ok(problem) = problem.normalized() {
            return problem;
        }
    }
}

/// K grows with the groups, so that there are several, and the last is often partial.
fn add_groups(rng: &mut SmallRng, problem: &mut Problem) {
    let size = pick(rng, &[16, 16, 32, 32, 32, 64, 128, 256]);
    let k = u64::from(size) * rng.random_range(1..=4);
    let k = if rng.random() { k } else { rng.random_range(1..k) };
    *problem = Problem {
        k: dimension(rng, k),
        b_group: Some(size),
        b_zero: rng.random_bool(0.4),
        scale_dtype: pick(rng, &[F32, F16]),
        a_quant: rng.random_bool(0.75).then_some(I8),
        const_b: true,
        trans_b: true,
        ldb: None,
        b_scale: Scale::None,
        ..problem.clone()
    };
}

/// Pointwise, 3x3 as in most networks, depthwise, grouped, or any at all. It may have no output.
fn convolution(rng: &mut SmallRng) -> Convolution {
    let [channels, filters] = [(); 2].map(|()| size(rng).div_ceil(2) as u32);
    let image = [rng.random_range(1..=9), size(rng).min(40) as u32];
    let mut pair = |values: &[u32]| [(); 2].map(|()| pick(rng, values));
    let any = Convolution {
        kernel: pair(&[1, 1, 2, 3, 3, 3, 4, 5, 7]),
        stride: pair(&[1, 1, 1, 2, 2, 3, 4]),
        dilation: pair(&[1, 1, 1, 2, 3]),
        pad: [(); 4].map(|()| pick(rng, &[0, 0, 1, 1, 2, 3, 9])),
        layout: pick(rng, &[ImageLayout::Nhwc, ImageLayout::Nchw]),
        winograd: rng.random_bool(0.9),
        ..Convolution::new([channels, image[0], image[1]], filters, 1)
    };
    let (groups, [stride, dilation]) = (rng.random_range(2..=5), [[1; 2]; 2]);
    let [some, others] = [channels, filters].map(|it| it.div_ceil(3) * groups);
    match rng.random_range(0..10) {
        0 => Convolution { kernel: [1; 2], stride, pad: [0; 4], ..any },
        1..=3 => Convolution { kernel: [3; 2], stride, dilation, ..any },
        4 | 5 => Convolution { channels: filters, groups: filters, ..any },
        6 => Convolution { channels: some, filters: others, groups, ..any },
        _ => any,
    }
}

/// Small blocks and tiles, so that small problems have several, and mostly neutral details.
fn value(rng: &mut SmallRng, isa: Isa, knob: Knob) -> Value {
    let lanes = isa.capabilities().vector_bytes / 4;
    Value::Number(match knob {
        Knob::TileM | Knob::TileN if rng.random() => rng.random_range(1..=7),
        Knob::TileM | Knob::TileN => pick(rng, &[1, 2, 2, 3, 4, 4, 6, 8, 12]) * lanes / 2,
        Knob::TileK => pick(rng, &[1, 1, 1, 2, 2, 4, 4, 8, 16, 32, 64]),
        Knob::ByteProducts => return Value::Flag(rng.random_bool(0.7)),
        Knob::Hoist if rng.random_bool(0.4) => return Value::Name("layout"),
        Knob::PackB if rng.random_bool(0.15) => return Value::Name("panel"),
        Knob::BlockM | Knob::BlockN | Knob::BlockK => pick(rng, &[0, 0, 1, 8, 16, 24, 33]),
        Knob::UnrollK => pick(rng, &[1, 1, 2, 3, 4, 8]),
        Knob::Accumulators => pick(rng, &[1, 1, 1, 2, 3, 4]),
        Knob::PanelN => pick(rng, &[0, 0, 1, lanes / 2, lanes, lanes, 2 * lanes]),
        Knob::PrefetchA | Knob::PrefetchB => pick(rng, &[0, 0, 0, 16]),
        Knob::PrefetchNext => pick(rng, &[0, 0, 1, 2]),
        Knob::VectorBits => pick(rng, &[0, 0, 0, 0, 128, 256]),
        Knob::PartsBatch | Knob::PartsM | Knob::PartsN => pick(rng, &[1, 1, 1, 2, 3]),
        Knob::PackA | Knob::PackB | Knob::SwizzleA | Knob::SwizzleB if rng.random() => {
            return Value::Name("none");
        }
        _ => match knob.kind() {
            KnobKind::Name(names) => return Value::Name(pick(rng, names)),
            _ => return Value::Flag(rng.random_bool(0.4)),
        },
    })
}

/// Mostly the values that leave the operands where they are.
fn in_place_value(rng: &mut SmallRng, isa: Isa, knob: Knob) -> Value {
    match knob {
        _ if rng.random_bool(0.25) => value(rng, isa, knob),
        Knob::PackA | Knob::PackB | Knob::SwizzleA | Knob::SwizzleB => Value::Name("none"),
        Knob::RemainderM | Knob::RemainderN | Knob::RemainderK => Remainder::Peel.into(),
        Knob::CyclicM | Knob::CyclicN | Knob::DotFringe => true.into(),
        Knob::TileK | Knob::Accumulators => 1.into(),
        Knob::PackC => false.into(),
        _ => value(rng, isa, knob),
    }
}

type Draw = fn(&mut SmallRng, Isa, Knob) -> Value;

fn config(rng: &mut SmallRng, problem: &Problem, isa: Isa, value: Draw) -> Config {
    let mut config = Config::default();
    let mut redrawn: Vec<Knob> = Knob::all().collect();
    loop {
        redrawn.iter().for_each(|&knob| knob.set(&mut config, value(rng, isa, knob)).unwrap());
        let Err(illegal) = validate(problem, &config, isa) else { return config };
        // The vectorised dimension is blamed for much, and would end up at whichever is easiest.
        let blamed: Vec<Knob> =
            illegal.knobs().iter().copied().filter(|&knob| knob != Knob::Vectorize).collect();
        redrawn =
            if rng.random_bool(0.01) { Knob::all().collect() } else { vec![pick(rng, &blamed)] };
    }
}

fn add_variants(rng: &mut SmallRng, problem: &Problem, config: &mut Config, isa: Isa) {
    for up_to in [1, 4, 13] {
        let knobs = Knob::all().filter(|_| rng.random_bool(0.15)).collect::<Vec<_>>();
        let overrides =
            Overrides(knobs.into_iter().map(|knob| (knob, value(rng, isa, knob))).collect());
        config.variants.push(Variant { up_to, overrides });
        if validate(problem, config, isa).is_err() {
            config.variants.pop();
        }
    }
}

/// Dynamic sizes may be zero, and beyond their range where the strides leave room.
fn sizes(rng: &mut SmallRng, problem: &Problem) -> Sizes {
    loop {
        let draw =
            |size: Size| size.fixed().unwrap_or_else(|| rng.random_range(0..=size.largest() + 2));
        let sizes = problem.dimensions().map(draw).into();
        if problem.admits(sizes) {
            return sizes;
        }
    }
}

pub fn sample(rng: &mut SmallRng, isa: Isa) -> Sample {
    let problem = problem(rng, size);
    complete(rng, isa, problem, value)
}

/// One that is likelier to have whole vectors, and to read them in place.
pub fn regular_sample(rng: &mut SmallRng, isa: Isa) -> Sample {
    let problem = problem(rng, regular_size);
    complete(rng, isa, problem, in_place_value)
}

/// One whose weights are grouped, or whose integers may be multiplied as bytes.
pub fn quantised_sample(rng: &mut SmallRng, isa: Isa) -> Sample {
    let size = |rng: &mut SmallRng| if rng.random() { size(rng) } else { 2 * regular_size(rng) };
    loop {
        let problem = problem(rng, size);
        if problem.b_group.is_some() || has_byte_products(&problem, isa) {
            return complete(rng, isa, problem, value);
        }
    }
}

pub fn convolution_sample(rng: &mut SmallRng, isa: Isa) -> Sample {
    loop {
        let (batch, epilogue) = (pick(rng, &[1, 1, 2, 3]), epilogue(rng));
        let batch = dimension(rng, batch);
        let problem = Problem::convolution(convolution(rng));
        if let Ok(problem) = problem.and_then(|it| Problem { batch, epilogue, ..it }.normalized()) {
            return complete(rng, isa, problem, convolution_value);
        }
    }
}

/// Blocks of K count taps too, so they are larger.
fn convolution_value(rng: &mut SmallRng, isa: Isa, knob: Knob) -> Value {
    match knob {
        Knob::BlockK => pick(rng, &[0, 0, 1, 8, 24, 72, 150]).into(),
        Knob::PackA => {
            pick(rng, &[Packing::None, Packing::None, Packing::Block, Packing::Panel]).into()
        }
        Knob::Vectorize => pick(rng, &[Dim::M, Dim::M, Dim::N, Dim::N, Dim::N, Dim::K]).into(),
        _ => value(rng, isa, knob),
    }
}

fn complete(rng: &mut SmallRng, isa: Isa, problem: Problem, value: Draw) -> Sample {
    let mut config = config(rng, &problem, isa, value);
    let is_dynamic = problem.variant_dimension().is_some();
    if is_dynamic && rng.random_bool(0.4) {
        add_variants(rng, &problem, &mut config, isa);
    }
    let sizes = (0..if is_dynamic { 3 } else { 1 }).map(|_| sizes(rng, &problem)).collect();
    Sample { problem, config, sizes }
}
