/* Runs steps on an OpenMP team. Every OpenMP call of the package is in this file.
 *
 * A whole plan runs in one parallel region, with no barrier. A step is cut into parts, and may
 * start once every part of the steps before it is done. A thread takes its own share of the parts
 * first, and then what is left of the others', so a slow or descheduled core holds nobody up for
 * longer than the one part that it is running. Only at the condition of a repetition do the others
 * depend on the calling thread, which reads it and tells them where the run has come to. */
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "core/loop.h"
#include "float_mode.h"
#include "steps.h"

#ifdef _OPENMP
#include <omp.h>
enum { TEAM_HAS_OPENMP = 1 };
#else
enum { TEAM_HAS_OPENMP = 0 };
static int omp_get_thread_num(void) { return 0; }
static int omp_get_num_threads(void) { return 1; }
static int omp_get_max_threads(void) { return 1; }
static int omp_get_level(void) { return 0; }
#endif

enum { TEAM_MAX_THREADS = 256, TEAM_LINE = 128 };
/* About 20 microseconds of spinning, after which a waiting thread gives its core away. */
enum { SPINS_BEFORE_YIELD = 1000 };
/* A fork and join this slow means that a thread had no core to run on. */
enum {
    STALL_NS = 500000,
    LONGEST_STALL_NS = 8000000,
    STALLS_FORGIVEN = 5,
    STALLS_OF_PATIENCE = 12
};
enum { SIGNAL_CHECK_NS = 100000000, PART_BITS = 24 };
/* Roughly what it costs to start and end a thread. */
enum { THREAD_START_NS = 50000 };

typedef struct {
    int64_t begin, end;
} team_span;

typedef struct {
    const team_step *steps;
    const team_split *splits; /* NULL if no step is cut, and then there is one thread. */
    const team_repetition *repetitions;
    int step_count, repetition_count, threads;
    char *const *buffers;
    char *scratch;
    int64_t scratch_stride;
    team_span *spans; /* [step][thread], zeroed; or NULL. */
    int64_t *runs;    /* With spans, how often each step ran; zeroed. */
    int failed_step;  /* Set to the step that refused its data. */
    /* Runs Python's signal handlers, and is nonzero if one raised. */
    int (*check_signals)(void);
    const char *stop_request; /* Any thread may set this byte to end the run; or NULL. */
    int64_t next_check;
    bool has_mixed_cores, is_interrupted, was_stopped;
} team_job;

typedef struct {
    _Alignas(TEAM_LINE) _Atomic int64_t value;
} team_counter;

/* A thread's way through a job. `serial` counts the runs of steps that have several parts. */
typedef struct {
    int64_t parts_before, serial, decisions;
    team_position at;
} team_walk;

typedef struct {
    team_counter done, is_stopped, decisions, is_locked;
    team_walk decided; /* The calling thread's, just after its latest decision. */
    /* (serial << PART_BITS) + parts taken, so that a cursor needs no reset between steps. */
    team_counter cursors[TEAM_MAX_THREADS];
} team_progress;

/* OpenMP opens and ends a region with barriers that spin, so when other processes hold the cores, a
 * region can cost whole time slices. After several such stalls, shorter jobs stay on one thread for
 * a while. */
static _Atomic int64_t last_stall, wary_until, stalls_in_a_row;

static int64_t team_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (int64_t)1000000000 + now.tv_nsec;
}

static bool team_would_stall(double nanoseconds_of_work) {
    return nanoseconds_of_work < (double)atomic_load_explicit(&last_stall, memory_order_relaxed) &&
           team_now() < atomic_load_explicit(&wary_until, memory_order_relaxed);
}

static void note_region(int64_t opened, int64_t useful) {
    const int64_t now = team_now(), stall = acl_min(now - opened - useful, LONGEST_STALL_NS);
    if (stall < STALL_NS) {
        if (atomic_load_explicit(&stalls_in_a_row, memory_order_relaxed))
            atomic_store(&stalls_in_a_row, 0);
        return;
    }
    /* Waking a core stalls once, and the system needs a few time slices to part two threads. */
    if (atomic_fetch_add(&stalls_in_a_row, 1) < STALLS_FORGIVEN) return;
    atomic_store(&last_stall, stall);
    atomic_store(&wary_until, now + STALLS_OF_PATIENCE * stall);
}

static bool is_main_thread(void) {
#ifdef __APPLE__
    return pthread_main_np();
#else
    return syscall(SYS_gettid) == getpid();
#endif
}

/* libgomp keeps a pool of threads for each thread that opens regions. They do not survive a fork,
 * and the child's main thread would wait for them for ever. LLVM's runtime has its own fork
 * handlers. */
#if defined(_OPENMP) && !defined(KMP_VERSION_MAJOR)
#define TEAM_IS_LIBGOMP 1
#else
#define TEAM_IS_LIBGOMP 0
#endif

static bool came_after_fork;

static bool pool_may_be_dead(void) {
    return TEAM_IS_LIBGOMP && came_after_fork && is_main_thread();
}

/* Threads that are started one by one for a single job must each earn that time. */
static int team_worth_starting(int threads, double nanoseconds_of_work) {
    if (!pool_may_be_dead()) return threads;
    return (int)fmax(1, fmin(threads, sqrt(nanoseconds_of_work / THREAD_START_NS)));
}

typedef void (*team_member)(void *context, int thread, int team);

static void open_region(team_member member, void *context, int threads) {
    const uint64_t callers = float_mode();
    (void)threads;
#ifdef _OPENMP
#pragma omp parallel num_threads(threads)
#endif
    {
        const uint64_t own = swap_float_mode(callers);
        member(context, omp_get_thread_num(), omp_get_num_threads());
        swap_float_mode(own);
    }
}

/* Runs `member` on each thread of a team, in the caller's floating-point mode. */
static void run_team(team_member member, void *context, int threads) {
    if (!pool_may_be_dead()) {
        open_region(member, context, threads);
        return;
    }
    /* A nested region starts threads of its own, and leaves the pool alone. */
#ifdef _OPENMP
#pragma omp parallel num_threads(1)
#endif
    open_region(member, context, threads);
}

/* The calling thread asks between its parts, while the rest of its team works on. Only the main
 * thread has signals; any other could be ended inside the region if it took the GIL at exit. */
static bool was_interrupted(team_job *job) {
    if (job->stop_request && __atomic_load_n(job->stop_request, __ATOMIC_RELAXED))
        return job->was_stopped = true;
    if (team_now() < job->next_check) return false;
    if (!is_main_thread()) {
        job->next_check = INT64_MAX;
        return false;
    }
    job->is_interrupted = job->check_signals();
    job->next_check = team_now() + SIGNAL_CHECK_NS;
    return job->is_interrupted;
}

static int run_loop(const team_kernel *kernel, const acl_work *work) {
    if (!kernel->flushes) return kernel->callee.loop(work);
    const uint64_t own = swap_float_mode(float_mode() | FLOAT_MODE_FLUSH);
    const int status = kernel->callee.loop(work);
    swap_float_mode(own);
    return status;
}

/* Asking the core itself is slow, so a thread does that only when it has moved. */
static int current_core(void) {
#if defined(__aarch64__) && defined(__linux__)
    static _Thread_local int last_cpu = -1, part;
    const int cpu = sched_getcpu();
    if (cpu != last_cpu) last_cpu = cpu, part = acl_core_part();
    return part;
#else
    return 0;
#endif
}

static int run_window(const team_job *job, const team_position *at, const acl_window *window,
                      int thread) {
    const team_step *step = &job->steps[at->step];
    const int64_t round = at->depth ? at->open[at->depth - 1].round : 0;
    const acl_callee *callee = &step->kernel->callee;
    acl_work work;
    work.params = callee->params;
    const acl_ukernel *room[ACL_MAX_UKERNELS];
    work.core = job->has_mixed_cores ? current_core() : 0;
    work.ukernels = acl_ukernels_for(callee, work.core, room);
    work.window = window;
    work.scratch = job->scratch + thread * job->scratch_stride;
    for (int i = 0; i < step->tensor_count; i++) {
        const team_tensor tensor = step->tensors[i];
        const int64_t offset = tensor.offset + round * tensor.advance;
        work.tensors[i] = (char *)((uintptr_t)job->buffers[tensor.buffer] + offset);
    }
    if (!job->spans) return run_loop(step->kernel, &work);
    team_span *span = &job->spans[at->step * job->threads + thread];
    const int64_t begin = team_now();
    const int status = run_loop(step->kernel, &work);
    /* The rounds of a step are reported as one run, without the other steps between them. */
    const int64_t end = span->begin && at->depth ? span->end + team_now() - begin : team_now();
    *span = (team_span){span->begin ? span->begin : begin, end};
    return status;
}

/* The same division as Window.split: the first parts take the remainder. */
static void narrow(acl_window *window, const team_kernel *kernel, int dimension, int part,
                   int parts) {
    if (parts == 1) return;
    const int64_t start = window->start[dimension], stride = kernel->steps[dimension];
    const int64_t iterations = acl_ceil_div(window->end[dimension] - start, stride);
    const int64_t share = iterations / parts, extra = iterations % parts;
    const int64_t first = part * share + acl_min(part, extra), count = share + (part < extra);
    window->start[dimension] = start + first * stride;
    window->end[dimension] = acl_min(window->end[dimension], start + (first + count) * stride);
}

static int run_part(const team_job *job, const team_position *at, int part, int thread) {
    const team_kernel *kernel = job->steps[at->step].kernel;
    const team_split split = job->splits[at->step];
    acl_window window;
    window.rank = kernel->window.rank;
    memcpy(window.start, kernel->window.start, window.rank * sizeof(int64_t));
    memcpy(window.end, kernel->window.end, window.rank * sizeof(int64_t));
    narrow(&window, kernel, split.dimensions[0], part % split.counts[0], split.counts[0]);
    narrow(&window, kernel, split.dimensions[1], part / split.counts[0], split.counts[1]);
    return run_window(job, at, &window, thread);
}

/* The next of an owner's `share` parts of a step, or -1. */
static int claim(team_counter *cursor, int64_t serial, int share) {
    int64_t seen = atomic_load_explicit(&cursor->value, memory_order_relaxed);
    for (;;) {
        const int64_t taken = seen >> PART_BITS == serial ? seen - (serial << PART_BITS) : 0;
        if (seen >> PART_BITS > serial || taken >= share) return -1;
        if (atomic_compare_exchange_weak(&cursor->value, &seen, (serial << PART_BITS) + taken + 1))
            return (int)taken;
    }
}

static bool is_stopped(team_progress *progress) {
    return atomic_load_explicit(&progress->is_stopped.value, memory_order_relaxed);
}

static void relax(int64_t spins) {
    if (spins > SPINS_BEFORE_YIELD) sched_yield();
#if defined(__x86_64__)
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb");
#endif
}

/* False if the run was cut short. A step that fails says so before its parts count as done. */
static bool wait_for(team_progress *progress, team_counter *counter, int64_t least) {
    for (int64_t spins = 0;; spins++) {
        const int64_t count = atomic_load_explicit(&counter->value, memory_order_acquire);
        if (is_stopped(progress)) return false;
        if (count >= least) return true;
        relax(spins);
    }
}

static const team_repetition *settle(const team_job *job, team_position *at) {
    return team_settle(at, job->repetitions, job->repetition_count);
}

static void follow_condition(const team_job *job, team_position *at,
                             const team_repetition *repetition) {
    const team_tensor flag = repetition->condition;
    team_turn(at, repetition, *(const char *)((uintptr_t)job->buffers[flag.buffer] + flag.offset));
}

static void copy_walk(team_progress *progress, team_walk *to, const team_walk *from) {
    for (int64_t spins = 0; atomic_exchange(&progress->is_locked.value, true); spins++)
        relax(spins);
    memcpy(to, from, offsetof(team_walk, at.open) + from->at.depth * sizeof(team_round));
    atomic_store_explicit(&progress->is_locked.value, false, memory_order_release);
}

/* A thread that lags would find the condition of a later round, so it skips to the latest decision,
 * before which all is done. False if the run was cut short. */
static bool decide(const team_job *job, team_progress *progress, team_walk *walk,
                   const team_repetition *repetition, int thread) {
    if (thread) {
        if (!wait_for(progress, &progress->decisions, walk->decisions + 1)) return false;
        copy_walk(progress, walk, &progress->decided);
        return true;
    }
    if (!wait_for(progress, &progress->done, walk->parts_before)) return false;
    follow_condition(job, &walk->at, repetition);
    walk->decisions++;
    copy_walk(progress, &progress->decided, walk);
    atomic_store_explicit(&progress->decisions.value, walk->decisions, memory_order_release);
    return true;
}

/* False if the run was cut short. */
static bool take_part(team_job *job, team_progress *progress, const team_position *at, int part,
                      int thread) {
    const bool has_failed = run_part(job, at, part, thread);
    if (has_failed) __atomic_store_n(&job->failed_step, at->step, __ATOMIC_RELAXED);
    if (has_failed || (thread == 0 && was_interrupted(job)))
        atomic_store(&progress->is_stopped.value, true);
    return !is_stopped(progress);
}

/* False if the run was cut short. */
static bool share_step(team_job *job, team_progress *progress, team_walk *walk, int thread,
                       int team) {
    const team_split *split = &job->splits[walk->at.step];
    const int parts = split->counts[0] * split->counts[1], owners = (int)acl_min(parts, team);
    walk->parts_before += parts;
    walk->serial += parts > 1;
    if (thread >= owners) return !is_stopped(progress);
    if (!wait_for(progress, &progress->done, walk->parts_before - parts)) return false;
    if (thread == 0 && job->spans) job->runs[walk->at.step]++;
    int finished = parts == 1;
    if (parts == 1 && !take_part(job, progress, &walk->at, 0, thread)) return false;
    for (int visit = 0, owner = thread; parts > 1 && visit < owners;
         visit++, owner = (owner + 1) % owners) {
        const int begin = owner * parts / owners, share = (owner + 1) * parts / owners - begin;
        for (int part; (part = claim(&progress->cursors[owner], walk->serial, share)) >= 0;
             finished++)
            if (!take_part(job, progress, &walk->at, begin + part, thread)) return false;
    }
    if (finished) atomic_fetch_add_explicit(&progress->done.value, finished, memory_order_release);
    return true;
}

/* Returns how many parts there are, or 0 if the run was cut short. */
static int64_t work_through(team_job *job, team_progress *progress, int thread, int team) {
    team_walk walk;
    walk.parts_before = walk.serial = walk.decisions = 0;
    for (team_start(&walk.at);; walk.at.step++) {
        for (const team_repetition *open; (open = settle(job, &walk.at));)
            if (!decide(job, progress, &walk, open, thread)) return 0;
        if (walk.at.step == job->step_count) return walk.parts_before;
        if (!share_step(job, progress, &walk, thread, team)) return 0;
    }
}

static void run_whole_steps(team_job *job) {
    team_position at;
    team_start(&at);
    for (bool is_first = true;; at.step++, is_first = false) {
        for (const team_repetition *open; (open = settle(job, &at));)
            follow_condition(job, &at, open);
        if (at.step == job->step_count || (!is_first && was_interrupted(job))) return;
        if (job->spans) job->runs[at.step]++;
        if (run_window(job, &at, &job->steps[at.step].kernel->window, 0)) {
            job->failed_step = at.step;
            return;
        }
    }
}

typedef struct {
    team_job *job;
    team_progress *progress;
    int64_t useful; /* The caller's time in the region. */
} shared_job;

static void share_job(void *context, int thread, int team) {
    shared_job *shared = context;
    const int64_t entered = team_now();
    const int64_t parts = work_through(shared->job, shared->progress, thread, team);
    if (thread == 0) {
        wait_for(shared->progress, &shared->progress->done, parts);
        shared->useful = team_now() - entered;
    }
}

static void run_parts(team_job *job) {
    team_progress progress;
    atomic_init(&progress.done.value, 0);
    atomic_init(&progress.is_stopped.value, false);
    atomic_init(&progress.decisions.value, 0);
    atomic_init(&progress.is_locked.value, false);
    for (int i = 0; i < job->threads; i++) atomic_init(&progress.cursors[i].value, 0);
    if (job->threads == 1) {
        work_through(job, &progress, 0, 1);
        return;
    }
    const int64_t opened = team_now();
    shared_job shared = {job, &progress, 0};
    /* Always the whole team: libgomp ends and restarts threads when the size changes. */
    run_team(share_job, &shared, job->threads);
    note_region(opened, shared.useful);
}

/* Stops early if a step fails. Returns -1 if a signal handler raised. */
static int team_run(team_job *job) {
    job->failed_step = -1;
    job->is_interrupted = job->was_stopped = false;
    /* A tiny call does not pay for reading the clock. */
    const bool has_several_runs = job->step_count > 1 || job->repetition_count;
    if (job->splits || has_several_runs) job->next_check = team_now() + SIGNAL_CHECK_NS;
    if (job->splits)
        run_parts(job);
    else
        run_whole_steps(job);
    return job->is_interrupted ? -1 : 0;
}

typedef void (*team_callback)(void *context, int64_t index, int thread, int team);

typedef struct {
    team_callback callback;
    void *context;
    int64_t count;
    _Atomic int64_t taken;
} shared_indices;

static void share_indices(void *context, int thread, int team) {
    shared_indices *shared = context;
    for (int64_t i = thread; i < shared->count; i = team + atomic_fetch_add(&shared->taken, 1))
        shared->callback(shared->context, i, thread, team);
}

/* Calls back once for each index. Thread i starts with index i. */
static void team_for_each(team_callback callback, void *context, int64_t count, int threads) {
    shared_indices shared = {callback, context, count, 0};
    run_team(share_indices, &shared, threads);
}

/* How many CPUs OpenMP pins its threads to, or 0 if it does not pin them. */
static int team_pinned_cpus(void) {
    int count = 0;
#ifdef _OPENMP
    enum { MOST_CPUS = 8192 };
    if (omp_get_proc_bind() == omp_proc_bind_false) return 0;
    bool is_counted[MOST_CPUS] = {false}; /* Places may overlap. */
    for (int place = 0; place < omp_get_num_places(); place++) {
        const int size = omp_get_place_num_procs(place);
        int cpus[size + 1];
        omp_get_place_proc_ids(place, cpus);
        for (int i = 0; i < size; i++) {
            count += !is_counted[cpus[i] % MOST_CPUS];
            is_counted[cpus[i] % MOST_CPUS] = true;
        }
    }
#endif
    return count;
}

static void release_pool(void) {
#if TEAM_IS_LIBGOMP
    if (omp_get_level() == 0 && !pool_may_be_dead()) omp_pause_resource_all(omp_pause_soft);
#endif
}

/* `is_late` if libgomp may have been through a fork already. */
static void team_guard_fork(bool is_late) {
    came_after_fork = is_late;
    if (TEAM_IS_LIBGOMP) pthread_atfork(release_pool, NULL, NULL);
}
