// Batches of images, in either layout, and their tiles.

#pragma once

#include <string.h>

#include "tensor.h"

// An image is a stack of planes: one for each channel, or one whose pixels have all channels.
struct images {
    float *data;
    int64_t count, planes, sizes[2], depth;
};

// A stretch of rows or of columns that is copied between an image and a tile.
struct span {
    int64_t in_image, in_tile, length;
};

static struct images images_with(const struct layer *layer, int64_t channels, int64_t height,
                                 int64_t width) {
    int64_t planes = layer->is_planar ? channels : 1;
    return (struct images){NULL, 1, planes, {height, width}, channels / planes};
}

static int64_t floats_of_one(const struct images *it) {
    return it->planes * it->sizes[0] * it->sizes[1] * it->depth;
}

// The axis of the width. That of the height is before it, if the tensor has one.
static int width_axis(const struct layer *layer, const struct tensor *tensor) {
    return tensor->rank - (layer->is_planar ? 1 : 2);
}

static int channel_axis(const struct layer *layer, const struct tensor *tensor) {
    return layer->is_planar ? 1 : tensor->rank - 1;
}

// Fails unless the tensor is a batch of images with so many channels.
static bool read_images(const struct layer *layer, const struct tensor *tensor, int64_t channels,
                        struct images *images) {
    if (tensor->element != FLOAT || (tensor->rank != 3 && tensor->rank != 4)) return false;
    const int64_t *width = tensor->sizes + width_axis(layer, tensor);
    *images = images_with(layer, channels, tensor->rank == 4 ? width[-1] : 1, *width);
    images->data = tensor->data;
    images->count = tensor->sizes[0];
    return tensor->sizes[channel_axis(layer, tensor)] == channels;
}

// The first float of a pixel. Along an axis of size 1, the images are broadcast.
static float *pixel_at(const struct images *it, int64_t index, int64_t plane, int64_t row,
                       int64_t column) {
    int64_t planes = (it->count > 1 ? index : 0) * it->planes + plane;
    int64_t rows = planes * it->sizes[0] + (it->sizes[0] > 1 ? row : 0);
    return it->data + (rows * it->sizes[1] + (it->sizes[1] > 1 ? column : 0)) * it->depth;
}

static void copy_tile(const struct images *images, int64_t index, const struct images *tile,
                      const struct span *spans, bool is_into_tile) {
    struct span rows = spans[0], columns = spans[1];
    int64_t step = images->sizes[1] > 1 ? columns.length : 1;
    for (int64_t plane = 0; plane < tile->planes; plane++) {
        for (int64_t row = 0; row < rows.length; row++) {
            for (int64_t at = 0; at < columns.length; at += step) {
                float *outer =
                    pixel_at(images, index, plane, rows.in_image + row, columns.in_image + at);
                float *inner = pixel_at(tile, 0, plane, rows.in_tile + row, columns.in_tile + at);
                memcpy(is_into_tile ? inner : outer, is_into_tile ? outer : inner,
                       step * tile->depth * sizeof(float));
            }
        }
    }
}
