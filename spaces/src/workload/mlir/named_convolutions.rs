//! linalg's named convolutions, for the reader and for the IREE export.
//!
//! An operand's dimensions are letters: `n` for the batch, `h` and `w` for an image, `y` and `x`
//! for the kernel, `g` for the groups, and `c` and `f` for the channels and the filters of one
//! group.

use tilewright_kernels::ImageLayout;

/// One operation.
pub struct NamedConvolution {
    /// After `linalg.`
    pub name: &'static str,
    /// Those of the input, the weights and the output.
    pub dims: [&'static str; 3],
}

const fn named(name: &'static str, dims: [&'static str; 3]) -> NamedConvolution {
    NamedConvolution { name, dims }
}

impl NamedConvolution {
    /// All that are read.
    pub const ALL: &[Self] = &[
        named("conv_2d", ["hw", "yx", "hw"]),
        named("conv_2d_nchw_fchw", ["nchw", "fcyx", "nfhw"]),
        named("conv_2d_nhwc_hwcf", ["nhwc", "yxcf", "nhwf"]),
        named("conv_2d_nhwc_fhwc", ["nhwc", "fyxc", "nhwf"]),
        named("conv_2d_ngchw_gfchw", ["ngchw", "gfcyx", "ngfhw"]),
        named("conv_2d_ngchw_fgchw", ["ngchw", "fgcyx", "ngfhw"]),
        named("conv_2d_nhwgc_gfhwc", ["nhwgc", "gfyxc", "nhwgf"]),
        named("depthwise_conv_2d_nchw_chw", ["nghw", "gyx", "nghw"]),
        named("depthwise_conv_2d_nhwc_hwc", ["nhwg", "yxg", "nhwg"]),
        named("depthwise_conv_2d_nhwc_hwcm", ["nhwg", "yxgf", "nhwgf"]),
        named("conv_1d_ncw_fcw", ["ncw", "fcx", "nfw"]),
        named("conv_1d_nwc_wcf", ["nwc", "xcf", "nwf"]),
    ];

    /// That of its images.
    pub fn layout(&self) -> ImageLayout {
        let is_planar = self.dims[0].starts_with('n') && self.dims[0].ends_with('w');
        if is_planar { ImageLayout::Nchw } else { ImageLayout::Nhwc }
    }

    /// The place of the filters in its [merged](Self::merged) output, if it has any.
    pub fn filters_dim(&self) -> Option<usize> {
        Self::merged(self.dims[2]).find('C')
    }

    /// The dimensions of an image with its groups and their channels as one, `C`. Pads and
    /// elementwise operations work on that.
    pub fn merged(dims: &str) -> String {
        dims.replace("gc", "C").replace("gf", "C").replace(['g', 'c', 'f'], "C")
    }

    /// The reassociation between an image and its [merged](Self::merged) form, unless they are the
    /// same.
    pub fn reassociation(dims: &str) -> Option<Vec<Vec<usize>>> {
        let groups = dims.find("gc").or(dims.find("gf"))?;
        let merged = (0..dims.len()).filter(|&dim| dim != groups + 1);
        Some(merged.map(|dim| if dim == groups { vec![dim, dim + 1] } else { vec![dim] }).collect())
    }
}
