/* Include first where each element passes through a long chain of dependent operations. The build
 * turns GCC's first scheduling pass off for the sake of GEMM tiles, but here it interleaves the
 * chains of an unrolled loop, which gains 10 to 25% on Zen 3. */
#if defined(__GNUC__) && !defined(__clang__)
/* Before GCC 12 this pragma forgets the command line's options, so those are repeated. */
#pragma GCC optimize("schedule-insns", "sched-pressure", "fp-contract=off", "no-trapping-math")
#endif
