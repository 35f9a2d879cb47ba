//! The loops of Winograd's algorithm: the transforms, and between them the macrokernel of a product
//! for each position.
//!
//! A block of M is any range of patches, so it may start and end within a row of them. The slice
//! is a ring of two *bands* of two rows each. A row of patches reads both, and shares the lower one
//! with the next, so each row of the input is copied once.

use super::{
    image::Image,
    slice::SlicePacker,
    transform::{INPUT, OUTPUT, Transform},
    weights::Weights,
};
use crate::{
    ElementType::F32,
    ir::{Address, Builder, Int, Source, Type, Vreg},
    lower::{
        arguments::Arguments,
        extent::for_pieces,
        k_block::{K, KBlock},
        macrokernel::Macrokernel,
        microtile::Microtile,
        output::{Output, OutputOperands},
        partition::{IndexRange, Part, Partition, Subtile},
        pointer_loop::PointerLoop,
        scratch::Scratch,
        view::View,
    },
    plan::{POSITIONS, Plan, Side, WinogradPlan},
};

// The two buffers of transformed values, as the plan and the scratch order them.
const INPUTS: usize = 0;
const PRODUCTS: usize = 1;

pub(in crate::lower) struct WinogradLoops<'a> {
    plan: &'a Plan<'a>,
    winograd: &'a WinogradPlan<'a>,
    arguments: &'a Arguments<'a>,
    partitions: [Partition; 2],
    scratch: Scratch,
}

/// A matrix for each position.
#[derive(Clone, Copy)]
struct Transformed {
    /// That of the first position, by patch and then by channel or filter.
    view: View,
    position_bytes: i64,
}

impl Transformed {
    fn at(&self, b: &mut Builder, position: Int) -> View {
        self.view.plus_bytes(b, position * self.position_bytes)
    }

    fn address(&self, b: &mut Builder, patch: u32, [row, column]: [usize; 2]) -> Address {
        self.at(b, ((4 * row + column) as i64).into()).address(b, [patch, 0])
    }
}

impl<'a> WinogradLoops<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        winograd: &'a WinogradPlan,
        arguments: &'a Arguments,
    ) -> Self {
        let (partitions, scratch) =
            (Partition::of_static(plan.axes), Scratch::new(b, plan, arguments));
        Self { plan, winograd, arguments, partitions, scratch }
    }

    /// Emits one part. It always has tiles, but may have no images.
    pub fn part(&self, b: &mut Builder, part: Int) {
        let Part { ranges: [rows, columns], members } =
            Part::new(b, part, &self.partitions, self.plan, self.arguments);
        self.slice_packer().begin(b);
        let start = self.partitions[Side::A].span(b, rows).first;
        b.for_range("images", members.first, members.end, |b, member| {
            let image = Image::given(b, &self.winograd.conv, self.arguments, member);
            let outputs = OutputOperands::new(b, self.plan, self.arguments, member);
            let band = b.div(start, self.patches_in_a_row());
            b.for_range("the first bands", band, band + 2, |b, band| self.pack(b, image, band));
            self.partitions[Side::A].for_each_block(b, rows, |b, rows| {
                let patches = self.partitions[Side::A].span(b, rows);
                let inputs = self.buffer(b, INPUTS, [patches.first, Int::ZERO]);
                self.transform_inputs(b, image, start, patches, inputs);
                self.partitions[Side::B].for_each_block(b, columns, |b, columns| {
                    let filters = self.partitions[Side::B].span(b, columns);
                    let products = self.buffer(b, PRODUCTS, [patches.first, filters.first]);
                    self.multiply(b, [rows, columns], inputs, products);
                    self.transform_products(b, [patches, filters], products, &outputs);
                });
            });
        });
    }

    fn patches_in_a_row(&self) -> u32 {
        self.winograd.conv.patches()[1]
    }

    fn vector_type(&self) -> Type {
        Type::holding(self.plan.lanes.count, F32)
    }

    fn slice_packer(&self) -> SlicePacker<'a> {
        let (slice, base) = (&self.winograd.slice, self.scratch.slice.unwrap_or(Int::ZERO));
        SlicePacker { slice, base, vector_bytes: self.vector_type().bytes }
    }

    /// The buffer for [`INPUTS`] or [`PRODUCTS`], indexed so that its first element is at `origin`.
    fn buffer(&self, b: &mut Builder, index: usize, origin: [Int; 2]) -> Transformed {
        let [position, patch] = self.winograd.pitches[index].map(u64::cast_signed);
        let view = View::plain(self.scratch.transformed[index], F32, [patch.into(), Int::ONE]);
        let view = view.with_origin(b, 0, origin[0]).with_origin(b, 1, origin[1]);
        Transformed { view, position_bytes: position * i64::from(F32.bytes()) }
    }

    /// The place of a band in the ring.
    fn band(&self, b: &mut Builder, band: Int) -> Image {
        let row = b.rem(band, 2) * 2;
        self.slice_packer().buffer().moved(b, row, Int::ZERO)
    }

    fn pack(&self, b: &mut Builder, image: Image, band: Int) {
        let rows = IndexRange { first: band * 2, end: band * 2 + 2 };
        let to = self.band(b, band).moved(b, rows.first * -1, Int::ZERO);
        self.slice_packer().pack(b, image, to, rows, self.winograd.conv.channels.into());
    }

    /// The loop over the rows that a range of patches touches, with the range's columns in each.
    fn for_each_row(
        &self,
        b: &mut Builder,
        patches: IndexRange,
        mut body: impl FnMut(&mut Builder, Int, IndexRange),
    ) {
        let width = self.patches_in_a_row();
        let (first, end) = (b.div(patches.first, width), b.div_ceil(patches.end, width));
        b.for_range("rows of patches", first, end, |b, row| {
            let [first, end] = [patches.first, patches.end].map(|edge| b.sub(edge, row * width));
            let (first, end) = (b.max(first, Int::ZERO), b.min(end, width.into()));
            body(b, row, IndexRange { first, end });
        });
    }

    /// `start` is the part's first patch, whose bands are in the ring from the outset.
    fn transform_inputs(
        &self,
        b: &mut Builder,
        image: Image,
        start: Int,
        patches: IndexRange,
        to: Transformed,
    ) {
        self.for_each_row(b, patches, |b, row, columns| {
            let row_start = row * self.patches_in_a_row();
            let unseen = b.max(patches.first, start + 1);
            let is_new = b.sub(row_start, unseen) + 1;
            b.when("the row starts here", is_new, |b| self.pack(b, image, row + 1));
            b.comment("transform the input");
            let bands = [row, row + 1].map(|band| self.band(b, band));
            b.for_range("patches", columns.first, columns.end, |b, column| {
                let [upper, lower] = bands.map(|it| it.columns(b, 0, 1).moved(b, 0, column * 2));
                let patch = b.add(row_start, column);
                let view = to.view.moved(b, 0, patch);
                self.transform_patch(
                    b,
                    [upper, lower],
                    bands[0].row_bytes(),
                    Transformed { view, ..to },
                );
            });
        });
    }

    fn transform_patch(&self, b: &mut Builder, bands: [View; 2], row_bytes: i64, to: Transformed) {
        let ty = self.vector_type();
        let trips = self.winograd.conv.channels.div_ceil(ty.lanes()).into();
        let vectors = PointerLoop { label: "vectors of channels", dim: K, step: ty.lanes(), trips };
        vectors.emit(b, &[bands[0], bands[1], to.view], |b, views| {
            let (transform, to) =
                (Transform { matrix: &INPUT, ty }, Transformed { view: views[2], ..to });
            let pixel = |b: &mut Builder, [row, column]: [usize; 2]| {
                let band = views[row / 2];
                let row = View { base: band.base + (row % 2) as i64 * row_bytes, ..band };
                Source::Memory(row.address(b, [column as u32, 0]))
            };
            for row in 0..4 {
                transform.row(b, row, 4, pixel, |b, column, value| {
                    let address = to.address(b, 0, [row, column]);
                    b.store_bytes(value, address, ty.bytes);
                });
            }
        });
    }

    /// The products of one block, position by position.
    fn multiply(
        &self,
        b: &mut Builder,
        ranges: [IndexRange; 2],
        inputs: Transformed,
        products: Transformed,
    ) {
        let Self { plan, partitions, scratch, .. } = self;
        let channels = KBlock::whole(self.winograd.conv.channels.into());
        b.for_range("positions", Int::ZERO, POSITIONS.into(), |b, position| {
            let weights = Weights::new(plan, self.arguments).matrix(b, position);
            let views = [inputs.at(b, position), weights];
            let outputs = &OutputOperands::plain(products.at(b, position));
            let block = |b: &mut Builder, k_block: KBlock| {
                let inputs = views.map(|view| view.moved(b, K, k_block.start()).into());
                let (unpacked, head, packed_c) = (None, None, None);
                Macrokernel {
                    plan,
                    partitions,
                    scratch,
                    ranges,
                    k_block,
                    inputs,
                    unpacked,
                    head,
                    packed_c,
                    outputs,
                }
                .emit(b);
            };
            match plan.block_k {
                Some(depth) => channels.for_each_block(b, depth, block),
                None => block(b, channels),
            }
        });
    }

    /// Transforms a block of products back, and stores it through the epilogue.
    fn transform_products(
        &self,
        b: &mut Builder,
        [patches, filters]: [IndexRange; 2],
        products: Transformed,
        outputs: &OutputOperands,
    ) {
        let (results, [_, width]) = (&*self.winograd.results, self.winograd.conv.output());
        let [_, vectors] = Partition::of_static(results.axes);
        let lanes = results.lanes.count;
        let filters =
            IndexRange { first: b.div(filters.first, lanes), end: b.div_ceil(filters.end, lanes) };
        b.comment("transform the products");
        self.for_each_row(b, patches, |b, row, columns| {
            let pixels = IndexRange { first: columns.first * 2, end: columns.end * 2 };
            let end = if width % 2 == 0 { pixels.end } else { b.min(pixels.end, width.into()) };
            let pixels = IndexRange { end, ..pixels };
            for_each_stretch(b, pixels, results.config.tile_m, |b, first, len| {
                let column = b.div(first, 2);
                let patch = b.add(row * self.patches_in_a_row(), column);
                vectors.for_each_tile_and_subtile(b, filters, &mut |b, filters| {
                    let view = products.view.moved(b, 0, patch).moved(b, 1, filters.tile.start);
                    self.for_each_half(b, row, |b, half| {
                        let start = b.add((row * 2 + half) * width, first);
                        let subtiles = [Subtile::at(start, len), filters];
                        self.store(b, subtiles, Transformed { view, ..products }, half, outputs);
                    });
                });
            });
        });
    }

    /// The two rows of pixels in a row of patches. With an odd height, the last has only one.
    fn for_each_half(&self, b: &mut Builder, row: Int, mut body: impl FnMut(&mut Builder, u32)) {
        let height = self.winograd.conv.output()[0];
        body(b, 0);
        let exists = if height % 2 == 1 { row * -2 + (height - 1) } else { Int::ONE };
        b.when("the patches have a second row", exists, |b| body(b, 1));
    }

    /// The upper or the lower pixels of some adjacent patches, for one vector of filters.
    fn store(
        &self,
        b: &mut Builder,
        subtiles: [Subtile; 2],
        products: Transformed,
        half: u32,
        outputs: &OutputOperands,
    ) {
        let (results, whole) = (&*self.winograd.results, KBlock::whole(Int::ONE));
        let microtile = Microtile::new(results, subtiles, false);
        let output = Output::new(b, results, &self.scratch.staging, &microtile, outputs, None);
        let output = output.staged(b, whole);
        let transform = Transform { matrix: &OUTPUT, ty: Type::holding(microtile.lanes.size, F32) };
        let (pixels, mut rows) = (microtile.rows.size, Vec::<Vec<Vreg>>::new());
        for patch in 0..pixels.div_ceil(2) {
            let product = |b: &mut Builder, at| Source::Memory(products.address(b, patch, at));
            let count = (pixels - 2 * patch).min(2) as usize;
            transform.row(b, half as usize, count, product, |_, _, value| rows.push(vec![value]));
        }
        output.finish(b, rows, None, whole);
    }
}

/// Cuts a range into stretches of `step`, and its rest into powers of two. `body` gets the start
/// and the length of each.
fn for_each_stretch(
    b: &mut Builder,
    range: IndexRange,
    step: u32,
    mut body: impl FnMut(&mut Builder, Int, u32),
) {
    let len = range.len(b);
    let whole = b.div(len, step);
    b.for_range("stretches of pixels", Int::ZERO, whole, |b, index| {
        let start = b.add(range.first, index * step);
        body(b, start, step);
    });
    let (done, rest) = (b.add(range.first, whole * step), b.rem(len, step));
    for_pieces(b, rest, |b, start, len| {
        let start = b.add(done, start);
        body(b, start, len);
    });
}
