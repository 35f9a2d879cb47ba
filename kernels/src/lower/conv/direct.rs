//! The loops of a direct convolution around its microkernel: over images, cache blocks and tiles.
//!
//! As for a product, a *level* counts the block loops that are open. The slice is copied at the
//! first level at which its rows and its channels are known.

use super::{
    image::Image,
    slice::SlicePacker,
    taps::{TapLoops, WeightsPrefetch},
    weights::Weights,
};
use crate::{
    Border, TileOrder,
    ir::{Builder, Int},
    lower::{
        arguments::Arguments,
        k_block::{K, KBlock},
        microtile::Microtile,
        output::{Output, OutputOperands},
        partition::{IndexRange, Part, Partition, Subtile, Tile},
        scratch::Scratch,
        view::{Stride, View},
    },
    plan::{DirectPlan, Plan, Side},
};

/// The most bytes of a later panel that are prefetched in one go.
const PREFETCH_LIMIT: u64 = 2048;

pub(in crate::lower) struct DirectLoops<'a> {
    plan: &'a Plan<'a>,
    direct: &'a DirectPlan,
    arguments: &'a Arguments<'a>,
    weights: Weights<'a>,
    /// Of [`DirectPlan::outer`].
    outer: [Partition; 2],
    /// Of the pixels of a row, and the filters of a group.
    inner: [Partition; 2],
    scratch: Scratch,
}

/// What the open loops have selected.
#[derive(Clone, Copy)]
struct Block<'a> {
    /// Along the outer partitions.
    ranges: [IndexRange; 2],
    channels: KBlock,
    /// The input or its slice, from row 0 and channel 0 of the whole.
    image: Image,
    outputs: &'a OutputOperands,
}

/// The pixels of a tile.
#[derive(Clone, Copy)]
struct Pixels {
    row: Int,
    /// The rows of the kernel that are not skipped as padding.
    kernel_rows: IndexRange,
    subtile: Subtile,
    is_at_border: bool,
}

/// The filters of a tile.
#[derive(Clone, Copy)]
struct Filters {
    group: Int,
    subtile: Subtile,
}

impl<'a> DirectLoops<'a> {
    pub fn new(
        b: &mut Builder,
        plan: &'a Plan,
        direct: &'a DirectPlan,
        arguments: &'a Arguments,
    ) -> Self {
        let [outer, inner] = [direct.outer, plan.axes].map(Partition::of_static);
        let (weights, scratch) = (Weights::new(plan, arguments), Scratch::new(b, plan, arguments));
        Self { plan, direct, arguments, weights, outer, inner, scratch }
    }

    /// Emits one part. It always has tiles, but may have no images.
    pub fn part(&self, b: &mut Builder, part: Int) {
        let Part { ranges, members } = Part::new(b, part, &self.outer, self.plan, self.arguments);
        self.slice_packer().inspect(|packer| packer.begin(b));
        b.for_range("images", members.first, members.end, |b, member| {
            let image = Image::given(b, &self.direct.conv, self.arguments, member);
            let outputs = &OutputOperands::new(b, self.plan, self.arguments, member);
            let channels = KBlock::whole(self.direct.conv.group_channels().into());
            self.level(b, 0, Block { ranges, channels, image, outputs });
        });
    }

    fn slice_packer(&self) -> Option<SlicePacker<'a>> {
        let (slice, base) = self.direct.slice.as_ref().zip(self.scratch.slice)?;
        Some(SlicePacker { slice, base, vector_bytes: self.plan.capabilities.vector_bytes })
    }

    /// Emits the loops from this level inwards.
    fn level(&self, b: &mut Builder, level: usize, mut block: Block) {
        let packs = level == self.plan.level_below(&self.direct.slice_dims());
        if let Some(packer) = self.slice_packer().filter(|_| packs) {
            block.image = self.pack(b, &packer, &block);
        }
        match (self.plan.loops.get(level).map(|&dim| Side::of(dim)), self.plan.block_k) {
            (Some(Some(side)), _) => {
                self.outer[side].for_each_block(b, block.ranges[side], |b, range| {
                    let mut block = block;
                    block.ranges[side] = range;
                    self.level(b, level + 1, block);
                })
            }
            (Some(None), Some(depth)) => block.channels.for_each_block(b, depth, |b, channels| {
                self.level(b, level + 1, Block { channels, ..block });
            }),
            _ => self.tiles(b, &block),
        }
    }

    /// Copies the block's slice, and returns it.
    fn pack(&self, b: &mut Builder, packer: &SlicePacker, block: &Block) -> Image {
        let (down, [rows, along_n]) = (packer.slice.windows[0], block.ranges);
        let end = (rows.end - 1) * down.stride + down.reach(1);
        let rows = IndexRange { first: rows.first * down.stride, end };
        let (first, count) = if self.direct.is_depthwise {
            let channels = self.outer[Side::B].span(b, along_n);
            (channels.first, channels.len(b))
        } else if self.direct.groups > 1 {
            let each = self.direct.conv.group_channels();
            (along_n.first * each, along_n.len(b) * each)
        } else {
            (block.channels.start(), block.channels.steps(b, 1))
        };
        let from = block.image.moved(b, Int::ZERO, first);
        let to = packer.buffer().moved(b, rows.first * -1, Int::ZERO);
        packer.pack(b, from, to, rows, count);
        to.moved(b, Int::ZERO, first * -1)
    }

    fn tiles(&self, b: &mut Builder, block: &Block) {
        let [rows, along_n] = block.ranges;
        match self.plan.config.tile_order {
            TileOrder::Mn => self.for_pixels(b, rows, &mut |b, pixels| {
                self.for_filters(b, along_n, &mut |b, filters| {
                    self.tile(b, block, pixels, filters)
                });
            }),
            TileOrder::Nm => self.for_filters(b, along_n, &mut |b, filters| {
                self.for_pixels(b, rows, &mut |b, pixels| self.tile(b, block, pixels, filters));
            }),
        }
    }

    /// The loop over rows, and within each the tiles: those at the border one by one, and the
    /// others in a loop.
    fn for_pixels(
        &self,
        b: &mut Builder,
        rows: IndexRange,
        body: &mut dyn FnMut(&mut Builder, Pixels),
    ) {
        let (partition, interior) = (&self.inner[Side::A], self.direct.interior.clone());
        let count = partition.axis.tile_count();
        let single = |tile: u32| (tile..tile + 1, true);
        let runs = (0..interior.start).map(single).chain([(interior.clone(), false)]);
        let runs = runs.chain((interior.end..count).map(single)).filter(|(run, _)| !run.is_empty());
        b.for_range("rows of the output", rows.first, rows.end, |b, row| {
            let kernel_rows = self.kernel_rows(b, row);
            for (run, is_at_border) in runs.clone() {
                let run = IndexRange { first: run.start.into(), end: run.end.into() };
                partition.for_each_tile_and_subtile(b, run, &mut |b, subtile| {
                    body(b, Pixels { row, kernel_rows, subtile, is_at_border })
                });
            }
        });
    }

    /// The rows of the kernel that lie inside the input, or inside its padded slice.
    fn kernel_rows(&self, b: &mut Builder, row: Int) -> IndexRange {
        let down = self.direct.conv.windows()[0];
        if self.plan.config.border == Border::Pad || !down.has_border() {
            return IndexRange { first: Int::ZERO, end: down.taps.into() };
        }
        let [first, end] = [0, down.input].map(|edge| {
            let distance = b.max(row * -i64::from(down.stride) + down.pad + edge, Int::ZERO);
            let taps = b.div_ceil(distance, down.dilation);
            b.min(taps, down.taps.into())
        });
        IndexRange { first, end }
    }

    fn for_filters(
        &self,
        b: &mut Builder,
        along_n: IndexRange,
        body: &mut dyn FnMut(&mut Builder, Filters),
    ) {
        let partition = &self.inner[Side::B];
        let (groups, tiles) = match self.direct.groups {
            1 => (IndexRange { first: Int::ZERO, end: Int::ONE }, along_n),
            _ => (along_n, IndexRange { first: Int::ZERO, end: partition.tile_count(b) }),
        };
        b.for_range("groups", groups.first, groups.end, |b, group| {
            partition.for_each_tile_and_subtile(b, tiles, &mut |b, subtile| {
                body(b, Filters { group, subtile })
            });
        });
    }

    /// The microkernel, and what precedes and follows it for one tile of the output.
    fn tile(&self, b: &mut Builder, block: &Block, pixels: Pixels, filters: Filters) {
        let Self { plan, direct, .. } = *self;
        let inputs = self.inputs(b, block, pixels, filters);
        let overlaps = !inputs[plan.lanes.side].is_padded;
        let microtile = &Microtile::new(plan, [pixels.subtile, filters.subtile], overlaps);
        let place = if pixels.is_at_border { " at the border" } else { "" };
        b.comment(format!("tile {microtile}{place}"));
        let corner =
            [pixels.row * direct.conv.output()[1], filters.group * direct.conv.group_filters()];
        let outputs = block.outputs.moved(b, corner);
        let output = Output::new(b, plan, &self.scratch.staging, microtile, &outputs, None);
        let output = output.staged(b, block.channels);
        let start = pixels.subtile.tile.start.constant().filter(|_| pixels.is_at_border);
        let loops = TapLoops {
            plan,
            direct,
            microtile,
            image: &block.image,
            tap_bytes: self.weights.tile_bytes(),
            rows: pixels.kernel_rows.len(b),
            border: start.map(|start| start as u32),
            prefetch: self.prefetch(b, block, pixels, filters),
        };
        let sums = loops.emit(b, inputs, block.channels);
        output.finish(b, sums, None, block.channels);
    }

    /// The tile's input and weights, at the block's first channel and the first tap not skipped.
    fn inputs(
        &self,
        b: &mut Builder,
        block: &Block,
        pixels: Pixels,
        filters: Filters,
    ) -> [View; 2] {
        let (conv, first_row) = (&self.direct.conv, pixels.kernel_rows.first);
        let filter = filters.subtile.start(b);
        let channel = match self.direct.is_depthwise {
            true => filter,
            false => b.add(filters.group * conv.group_channels(), block.channels.start()),
        };
        let input = block.image.under(b, pixels.row, first_row);
        let input = input.moved(b, 0, pixels.subtile.tile.start).moved(b, K, channel);
        let weights = self.panel(b, block, filters.group, filters.subtile.tile);
        let weights = weights.moved(b, 0, filters.subtile.offset);
        let skipped = first_row * conv.kernel[1] * self.weights.tile_bytes();
        [input, weights.plus_bytes(b, skipped)]
    }

    fn panel(&self, b: &mut Builder, block: &Block, group: Int, tile: Tile) -> View {
        self.weights.matrix(b, group).moved(b, 0, tile.start).moved(b, K, block.channels.start())
    }

    /// The tiles that read a panel of weights divide a later one among them, a stretch for each.
    fn prefetch(
        &self,
        b: &mut Builder,
        block: &Block,
        pixels: Pixels,
        filters: Filters,
    ) -> Option<WeightsPrefetch> {
        let (config, conv) = (&self.plan.config, &self.direct.conv);
        let ahead = Some(config.prefetch_next).filter(|&ahead| ahead > 0)?;
        let (per_row, tile) = (self.plan.axes[Side::A].tile_count(), filters.subtile.tile);
        let readers = per_row * self.direct.outer[Side::A].most_tiles_in_a_block();
        let bytes = u64::from(self.weights.tile_bytes()) * u64::from(conv.taps());
        let bytes = bytes.div_ceil(readers.into()).min(PREFETCH_LIMIT) as u32;
        let later = Tile { start: tile.start + config.tile_n * ahead, ..tile };
        let panel = self.panel(b, block, filters.group, later);
        let row = b.sub(pixels.row, block.ranges[Side::A].first);
        let position = b.add(row * per_row, pixels.subtile.tile.index);
        let trips = block.channels.steps(b, config.tile_k);
        let stretch = b.mul(position, trips) * bytes;
        let dims = [panel.dims[0], Stride::every(config.tile_k, bytes.into())];
        let view = View { dims, ..panel.plus_bytes(b, stretch) };
        Some(WeightsPrefetch { view, bytes })
    }
}
