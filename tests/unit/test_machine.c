/* The CPUs and memory that the server takes to be its own, under made-up cgroups of both versions. */
#include <ftw.h>
#include <limits.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "base/machine.h"
#include "base/text.h"

static int make_root(void **root)
{
    const char *parent = getenv("TMPDIR");
    char *path;
    if (asprintf(&path, "%s/axdsp-XXXXXX", parent ? parent : "/tmp") < 0)
        return -1;
    *root = path;
    return mkdtemp(path) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

static int remove_root(void **root)
{
    int result = nftw(*root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    free(*root);
    return result;
}

static void put(const char *root, const char *name, const char *text)
{
    char path[PATH_MAX];
    ax_text_format(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, S_IRWXU);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static void an_ancestor_limits_a_group_of_version_2(void **root)
{
    size_t cpus = ax_machine_cpus(*root), memory = ax_machine_memory(*root);
    put(*root, "proc/self/cgroup", "0::/pods/ours\n");
    put(*root, "sys/fs/cgroup/pods/ours/memory.max", "max\n");
    put(*root, "sys/fs/cgroup/pods/ours/cpu.max", "max 100000\n");
    assert_int_equal(ax_machine_cpus(*root), cpus);
    assert_int_equal(ax_machine_memory(*root), memory);

    put(*root, "sys/fs/cgroup/pods/memory.max", "536870912\n");
    put(*root, "sys/fs/cgroup/pods/cpu.max", "150000 100000\n");
    assert_int_equal(ax_machine_cpus(*root), cpus > 1 ? 2 : 1);
    assert_int_equal(ax_machine_memory(*root), 512 << 20);
    put(*root, "sys/fs/cgroup/pods/ours/cpu.max", "20000 100000\n");
    assert_int_equal(ax_machine_cpus(*root), 1);
}

/* A container sees its own group at the top, whatever path it is told. */
static void a_container_of_version_1(void **root)
{
    put(*root, "proc/self/cgroup", "junk\n5:cpuset:/x\n4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n");
    put(*root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "268435456\n");
    put(*root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    put(*root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    assert_int_equal(ax_machine_cpus(*root), 1);
    assert_int_equal(ax_machine_memory(*root), 256 << 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_ancestor_limits_a_group_of_version_2, make_root, remove_root),
        cmocka_unit_test_setup_teardown(a_container_of_version_1, make_root, remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
