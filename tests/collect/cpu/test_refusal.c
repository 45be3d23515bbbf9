#include <errno.h>
#include <limits.h>
#include <string.h>

#include "collect/cpu/refusal.h"
#include "unit.h"

static const char *explained(long paranoid, bool has_seccomp, int cause) {
    static struct error error;
    refusal_explain(&(struct kernel_settings){paranoid, 100000, has_seccomp}, cause, &error);
    return error.message;
}

TEST(a_strict_setting_is_named_with_its_value_and_the_cure) {
    assert_string_equal(explained(4, false, EACCES),
                        "the kernel refuses to sample (perf_event_open: Permission denied): "
                        "kernel.perf_event_paranoid is 4, and must be 2 or less. Try: sudo sysctl "
                        "kernel.perf_event_paranoid=2");
}

TEST(a_filter_is_blamed_only_when_it_may_be_the_cause) {
    assert_null(strstr(explained(3, true, EACCES), "seccomp"));
    assert_non_null(strstr(explained(3, true, EPERM), "Also, a seccomp filter"));
    assert_non_null(strstr(explained(2, true, EPERM), "does not forbid it, but a seccomp filter"));
    assert_non_null(strstr(explained(2, false, EACCES), "SELinux"));
}

TEST(other_causes_have_their_own_cures) {
    assert_non_null(strstr(explained(LONG_MIN, true, ENOSYS), "CONFIG_PERF_EVENTS"));
    assert_non_null(strstr(explained(2, false, EMFILE), "ulimit -n"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_strict_setting_is_named_with_its_value_and_the_cure),
        cmocka_unit_test(a_filter_is_blamed_only_when_it_may_be_the_cause),
        cmocka_unit_test(other_causes_have_their_own_cures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
