#define _GNU_SOURCE
#include "agent.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { DEPTH = 512, CALLS = 1 << 16, PERIOD_NANOSECONDS = 100000 };

typedef struct { jint bci; jmethodID method; } Frame;
typedef struct { JNIEnv *jni; jint count; Frame *frames; } Trace;
typedef struct { _Atomic uintptr_t key; jmethodID callee; Frame caller; } Call;

static void (*get_call_trace)(Trace *, jint, void *);
static _Thread_local timer_t timer;
static Call calls[CALLS];
static _Atomic int samples, failures, is_over, in_handler;

static void note_call(jmethodID callee, Frame caller) {
    uintptr_t key = (((uintptr_t) callee * 0x9e3779b97f4a7c15 + (uintptr_t) caller.method) * 0x9e3779b97f4a7c15 + caller.bci) * 2 + 1;
    for (unsigned step = 0; step < CALLS; step++) {
        Call *call = &calls[((key >> 40) + step) % CALLS];
        uintptr_t found = call->key;
        if (!found && atomic_compare_exchange_strong(&call->key, &found, key)) {
            call->callee = callee;
            call->caller = caller;
            return;
        }
        if (found == key) return;
    }
}

static void sample(JNIEnv *jni, ucontext_t *context) {
    Frame frames[DEPTH];
    Trace trace = {jni, 0, frames};
    get_call_trace(&trace, DEPTH, context);
    // Frozen frames cannot be read during a pause, and idle threads would make that count as they please.
    if (trace.count == -2) return;
    samples++;
    failures += trace.count < 0;
    for (int i = 0; i < trace.count && trace.count < DEPTH; i++) {
        note_call(frames[i].method, i + 1 < trace.count ? frames[i + 1] : (Frame) {0});
    }
    // Profilers guess at registers. That may give any trace, but no fault.
    ucontext_t guess = *context;
    guess.uc_mcontext.gregs[samples % 2 ? REG_RBP : REG_RSP] += 8 * (samples % 37 - 9) * (samples % 5 ? 1 : 1 << 20);
    get_call_trace(&trace, DEPTH, &guess);
}

// Anew after each sample, so that a thread gets on however long one takes.
static void set_timer(void) { timer_settime(timer, 0, &(struct itimerspec) {.it_value.tv_nsec = PERIOD_NANOSECONDS}, NULL); }

static void on_signal(int signal, siginfo_t *info, void *context) {
    in_handler++;
    if (!is_over) {
        sample(info->si_value.sival_ptr, context);
        set_timer();
    }
    in_handler--;
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    get_call_trace = dlsym(dlopen("libjvm.so", RTLD_LAZY | RTLD_NOLOAD), "AsyncGetCallTrace");
    SAY("exported: %d", get_call_trace != NULL);
    sigaction(SIGPROF, &(struct sigaction) {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART}, NULL);
    return start_agent(vm, (jvmtiCapabilities) {.can_get_bytecodes = 1}, (jvmtiEventCallbacks) {0});
}

JNIEXPORT void JNICALL Java_CallTraces_sampleThisThread(JNIEnv *jni, jclass class) {
    static _Thread_local int is_sampled;
    if (is_sampled++) return;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGPROF, .sigev_value.sival_ptr = jni, ._sigev_un._tid = gettid()};
    must_succeed("timer_create", timer_create(CLOCK_MONOTONIC, &event, &timer));
    set_timer();
}

JNIEXPORT jint JNICALL Java_CallTraces_samples(JNIEnv *jni, jclass class) { return samples; }

JNIEXPORT jint JNICALL Java_CallTraces_stopAndCountFailures(JNIEnv *jni, jclass class) {
    is_over = 1;
    while (in_handler) usleep(100);
    return failures;
}

JNIEXPORT void JNICALL Java_CallTraces_throughNative(JNIEnv *jni, jclass class) {
    (*jni)->CallStaticVoidMethod(jni, class, (*jni)->GetStaticMethodID(jni, class, "allocate", "()V"));
}

static int describe(JNIEnv *jni, char *to, jmethodID method) {
    char *name, *signature;
    jclass class;
    if (!method) return sprintf(to, "- ");
    if (TRY(GetMethodName, method, &name, NULL, NULL) == JVMTI_ERROR_INVALID_METHODID) return sprintf(to, "unloaded ");
    MUST(GetMethodDeclaringClass, method, &class);
    MUST(GetClassSignature, class, &signature, NULL);
    (*jni)->DeleteLocalRef(jni, class);
    return sprintf(to, "%.400s%.100s ", signature, name);
}

// -1 if the position is not in the method.
static int opcode_at(Frame frame) {
    jint length;
    unsigned char *code;
    if (!frame.method) return 0;
    jvmtiError error = TRY(GetBytecodes, frame.method, &length, &code);
    if (error) return error == JVMTI_ERROR_INVALID_METHODID || frame.bci == -3 ? 0 : -1;
    return frame.bci >= 0 && frame.bci < length ? code[frame.bci] : -1;
}

JNIEXPORT jobjectArray JNICALL Java_CallTraces_calls(JNIEnv *jni, jclass class) {
    int count = 0;
    for (int i = 0; i < CALLS; i++) count += calls[i].key != 0;
    jobjectArray lines = (*jni)->NewObjectArray(jni, count, (*jni)->FindClass(jni, "java/lang/String"), NULL);
    for (Call *call = calls; count > 0; call++) {
        if (!call->key) continue;
        char line[1100], *end = line;
        end += describe(jni, end, call->callee);
        end += describe(jni, end, call->caller.method);
        sprintf(end, "%d", opcode_at(call->caller));
        jstring text = (*jni)->NewStringUTF(jni, line);
        (*jni)->SetObjectArrayElement(jni, lines, --count, text);
        (*jni)->DeleteLocalRef(jni, text);
    }
    return lines;
}
