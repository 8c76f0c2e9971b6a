#define _GNU_SOURCE
#include <errno.h>
#include <jni.h>
#include <linux/filter.h>
#include <linux/membarrier.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* For all threads of this process. */
JNIEXPORT jboolean JNICALL Java_ForbiddenBarrier_forbid(JNIEnv *env, jclass class) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_membarrier, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EACCES),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter);
    return syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0) == -1 && errno == EACCES;
}

static cpu_set_t noted;

JNIEXPORT void JNICALL Java_ForbiddenBarrier_noteAffinity(JNIEnv *env, jclass class, jboolean pins) {
    sched_getaffinity(0, sizeof noted, &noted);
    if (pins) {
        CPU_ZERO(&noted);
        CPU_SET(sched_getcpu(), &noted);
        sched_setaffinity(0, sizeof noted, &noted);
    }
}

JNIEXPORT jboolean JNICALL Java_ForbiddenBarrier_hasNotedAffinity(JNIEnv *env, jclass class) {
    cpu_set_t now;
    return sched_getaffinity(0, sizeof now, &now) == 0 && CPU_EQUAL(&now, &noted);
}
