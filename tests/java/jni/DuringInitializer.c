#include <jni.h>

static jclass callee;
static jmethodID called;

void Java_DuringInitializer_remember(JNIEnv *env, jclass class, jclass given) {
    callee = (*env)->NewGlobalRef(env, given);
    called = (*env)->GetStaticMethodID(env, given, "called", "()V");
}

void Java_DuringInitializer_call(JNIEnv *env, jclass class) { (*env)->CallStaticVoidMethod(env, callee, called); }
