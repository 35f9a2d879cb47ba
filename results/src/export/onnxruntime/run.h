// Runs the calls of a nest, and their parts, on the session's threads.

#pragma once

#include <sched.h>

#include "nest.h"
#include "weights.h"

struct job {
    const struct nest *nest;
    struct plan plan;
    size_t parts, scratch_bytes;
    atomic_bool lacks_memory;
};

static void note_stack(void *frames, size_t task) {
    ((void **)frames)[task] = __builtin_frame_address(0);
}

// The API does not say how many threads a session has, so this guesses. Without a thread pool,
// `ParallelFor` runs its tasks in one loop, at the same depth of the stack, whether it is asked for
// one batch or two. A pool is taken to have a thread for each CPU. A wrong guess only costs time.
static OrtStatus *count_threads(const OrtKernelContext *context, int *threads) {
    void *frames[2][2];
    for (int batches = 1; batches <= 2; batches++)
        TRY(KernelContext_ParallelFor(context, note_stack, 2, batches, frames[batches - 1]));
    cpu_set_t cpus;
    int count = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : CPU_SETSIZE;
    bool has_pool = frames[0][0] != frames[1][0] || frames[0][1] != frames[1][1];
    *threads = !has_pool ? 1 : count > 2 ? count : 2;
    return NULL;
}

// Finds each operand of one call.
static void locate(const struct job *job, size_t call, void **operands) {
    const struct nest *nest = job->nest;
    for (int at = 0; at < nest->count; at++) operands[at] = nest->views[at].data;
    for (int axis = INNER + N; call > 0; axis--) {
        size_t step = axis < INNER ? 1 : job->plan.arguments.sizes[axis - INNER];
        size_t steps = nest->sizes[axis] / step, index = call % steps * step;
        for (int at = 0; at < nest->count; at++) {
            size_t bytes = bytes_of(job->plan.kernel->operands[at].element);
            operands[at] = (char *)operands[at] + index * nest->views[at].strides[axis] * bytes;
        }
        call /= steps;
    }
}

static void run_task(void *data, size_t task) {
    struct job *job = data;
    struct arguments arguments = job->plan.arguments;
    void *operands[MOST_OPERANDS];
    locate(job, task / job->parts, operands);
    arguments.operands = operands;
    arguments.part = task % job->parts;
    if (!lend_scratch(&arguments, job->scratch_bytes))
        job->lacks_memory = true;
    else if (job->parts == 1)
        job->plan.kernel->run(&arguments);
    else
        job->plan.kernel->part(&arguments);
}

// The output must not be empty.
static OrtStatus *run(struct node *node, const OrtKernelContext *context, const struct nest *nest) {
    int threads = node->threads;
    if (threads == 0) {
        TRY(count_threads(context, &threads));
        node->threads = threads;
    }
    struct job job = {.nest = nest, .plan = choose(node->layer, nest, threads)};
    if (!job.plan.kernel) return mismatch(node->layer);
    job.plan.arguments.packed = node->packed ? node->packed->pages : NULL;
    job.parts = job.plan.kernel->parts(&job.plan.arguments);
    job.scratch_bytes = job.plan.kernel->scratch_bytes(&job.plan.arguments);
    TRY(KernelContext_ParallelFor(context, run_task, job.plan.calls * job.parts, 0, &job));
    return job.lacks_memory ? out_of_memory() : NULL;
}
