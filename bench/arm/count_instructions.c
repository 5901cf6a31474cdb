/* A QEMU plugin that counts the instructions of a guest's first thread, and prints the count since
 * the last mark whenever the guest calls getppid, and when it exits. Debian ships no header for the
 * interface. */
#include <inttypes.h>
#include <stdio.h>

enum { AARCH64_GETPPID = 173, NO_REGISTERS = 0 };

struct block;
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_vcpu_syscall_ret_cb(uint64_t,
                                              void (*)(uint64_t, unsigned, int64_t, int64_t));
void qemu_plugin_register_atexit_cb(uint64_t, void (*)(uint64_t, void *), void *);

int qemu_plugin_version = PLUGIN_VERSION;
static uint64_t count;

static void on_execution(unsigned cpu, void *length) {
    if (cpu == 0) count += (uintptr_t)length;
}

static void on_translation(uint64_t plugin, struct block *block) {
    void *length = (void *)qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_execution, NO_REGISTERS, length);
}

static void on_system_call(uint64_t plugin, unsigned cpu, int64_t number, int64_t result) {
    if (number != AARCH64_GETPPID) return;
    printf("instructions %" PRIu64 "\n", count);
    fflush(stdout);
    count = 0;
}

static void on_end(uint64_t plugin, void *nothing) {
    printf("at exit %" PRIu64 "\n", count);
    fflush(stdout);
}

int qemu_plugin_install(uint64_t plugin, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
    qemu_plugin_register_vcpu_syscall_ret_cb(plugin, on_system_call);
    qemu_plugin_register_atexit_cb(plugin, on_end, NULL);
    return 0;
}
