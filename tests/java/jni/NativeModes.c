#include <jni.h>
#include <pthread.h>
#include <signal.h>
#include <xmmintrin.h>

static JavaVM *vm;
static jclass owner;

static void call(JNIEnv *env, const char *name) {
    (*env)->CallStaticVoidMethod(env, owner, (*env)->GetStaticMethodID(env, owner, name, "()V"));
}

JNIEXPORT jint JNICALL JNI_OnLoad(JavaVM *loader, void *reserved) {
    JNIEnv *env;
    vm = loader;
    (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
    owner = (*env)->NewGlobalRef(env, (*env)->FindClass(env, "NativeModes"));
    return JNI_VERSION_1_8;
}

JNIEXPORT jboolean JNICALL Java_NativeModes_computeIn(JNIEnv *env, jclass class, jint mode) {
    unsigned before = _mm_getcsr();
    _mm_setcsr(mode);
    call(env, "computeHereAndInNewThread");
    jboolean is_kept = (_mm_getcsr() & ~0x3f) == mode;
    _mm_setcsr(before);
    return is_kept;
}

static void *visit(void *is_blocked_again) {
    JNIEnv *env;
    sigset_t mask;
    sigfillset(&mask);
    pthread_sigmask(SIG_BLOCK, &mask, NULL);
    _mm_setcsr(0xffc0);
    (*vm)->AttachCurrentThread(vm, (void **)&env, NULL);
    call(env, "computeHereAndInNewThread");
    call(env, "meetNullWhenHot");
    (*vm)->DetachCurrentThread(vm);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    *(jboolean *)is_blocked_again = sigismember(&mask, SIGSEGV);
    return NULL;
}

JNIEXPORT jboolean JNICALL Java_NativeModes_visitWithSignalsBlocked(JNIEnv *env, jclass class) {
    pthread_t thread;
    jboolean is_blocked_again = 0;
    pthread_create(&thread, NULL, visit, &is_blocked_again);
    pthread_join(thread, NULL);
    return is_blocked_again;
}

JNIEXPORT jlong JNICALL Java_NativeModes_sumByRegions(JNIEnv *env, jclass class, jstring text) {
    jlong sum = 0;
    for (jint at = (*env)->GetStringLength(env, text) - 1; at >= 0; at -= 101) {
        jchar unit;
        char bytes[4];
        (*env)->GetStringRegion(env, text, at, 1, &unit);
        (*env)->GetStringUTFRegion(env, text, at, 1, bytes);
        sum += unit + bytes[0];
    }
    return sum;
}
