#include <dlfcn.h>
#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>

#define JNI(name, ...) (*env)->name(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(name, ...) Java_Library_##name(JNIEnv *env, jclass class, ##__VA_ARGS__)

static JavaVM *vm;

static jint first(JNIEnv *env, jclass class) { return 1; }
static jint second(JNIEnv *env, jclass class) { return 2; }

static jint bind(JNIEnv *env, jclass class, char *name, char *descriptor, void *function) {
    return JNI(RegisterNatives, class, &(JNINativeMethod){name, descriptor, function}, 1);
}

jint JNI_OnLoad(JavaVM *loading, void *reserved) {
    JNIEnv *env;
    jsize count = 0;
    (*loading)->GetEnv(loading, (void **)&env, JNI_VERSION_1_8);
    jint (*created)(JavaVM **, jsize, jsize *) = dlsym(RTLD_DEFAULT, "JNI_GetCreatedJavaVMs");
    created(&vm, 1, &count);
    jclass class = JNI(FindClass, "Library");
    bind(env, class, "registered", "()I", first);
    JNI(CallStaticVoidMethod, class, JNI(GetStaticMethodID, class, "loaded", "(I)V"), vm == loading ? count : -1);
    return JNI_VERSION_1_8;
}

jint NATIVE(rebind, jint step) {
    switch (step) {
    case 0: return bind(env, class, "registered", "()I", second);
    case 1: return bind(env, class, "registered", "()J", first);
    case 2: return JNI(UnregisterNatives, class);
    default: return bind(env, class, "plain", "()V", first);
    }
}

struct task {
    const char *name;
    jboolean daemon, fail;
    char report[64];
};

static void *work(void *argument) {
    struct task *task = argument;
    JNIEnv *env, *again;
    JavaVMAttachArgs arguments = {JNI_VERSION_1_8, (char *)task->name, NULL};
    jint before = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    (task->daemon ? (*vm)->AttachCurrentThreadAsDaemon : (*vm)->AttachCurrentThread)(vm, (void **)&env, &arguments);
    (*vm)->AttachCurrentThread(vm, (void **)&again, NULL);
    jboolean same = env == again;
    jint unknown = (*vm)->GetEnv(vm, (void **)&again, 0x70000);
    jclass class = JNI(FindClass, "Library");
    jmethodID method = JNI(GetStaticMethodID, class, "onNativeThread", "(Z)Ljava/lang/Object;");
    jobject lock = JNI(CallStaticObjectMethod, class, method, task->fail);
    if (!task->fail) JNI(MonitorEnter, lock);
    jint detached = (*vm)->DetachCurrentThread(vm);
    jint after = (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    sprintf(task->report, "%d %d %d %d %d", before, same, unknown, detached, after);
    return NULL;
}

jstring NATIVE(runThread, jstring name, jboolean daemon, jboolean fail) {
    struct task task = {name ? JNI(GetStringUTFChars, name, NULL) : NULL, daemon, fail};
    pthread_t thread;
    pthread_create(&thread, NULL, work, &task);
    pthread_join(thread, NULL);
    return JNI(NewStringUTF, task.report);
}

jint NATIVE(detachFromJava) {
    JavaVM *own;
    JNI(GetJavaVM, &own);
    return (*own)->DetachCurrentThread(own);
}

void NATIVE(describe, jthrowable thrown) {
    JNI(Throw, thrown);
    JNI(ExceptionDescribe);
}

static volatile char *page;
static struct sigaction previous;
static volatile sig_atomic_t signalled;

// Handles faults on its own page, and passes the others on, as a well-behaved library does.
static void on_fault(int signal, siginfo_t *info, void *context) {
    if (info->si_addr == page) mprotect((void *)page, 4096, PROT_READ | PROT_WRITE);
    else previous.sa_sigaction(signal, info, context);
}

jboolean NATIVE(survivesOwnFault) {
    if (!page) sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &previous);
    page = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 7;
    return *page == 7;
}

static void on_signal(int signal) { signalled = 1; }

jboolean NATIVE(receivesOwnSignal) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    return signalled;
}
