#include "agent.h"

#include <pthread.h>

static void (JNICALL *park)(JNIEnv *, jobject, jboolean, jlong);
static _Thread_local int wrapped_parks;

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    return start_agent(vm, (jvmtiCapabilities) {0}, (jvmtiEventCallbacks) {0});
}

JNIEXPORT jboolean JNICALL Java_ProfilerHooks_hasRecordAsSpecificValue(JNIEnv *jni, jclass class, jobject thread) {
    jlong record = (*jni)->GetLongField(jni, thread, (*jni)->GetFieldID(jni, (*jni)->GetObjectClass(jni, thread), "eetop", "J"));
    for (pthread_key_t key = 0; key < 1024; key++) {
        if (pthread_getspecific(key) == (void *) record) return record != 0;
    }
    return JNI_FALSE;
}

static jint JNICALL look_for_park(JNIEnv *jni, jclass class, const JNINativeMethod *methods, jint count) {
    for (int i = 0; i < count; i++) {
        if (strcmp(methods[i].name, "park") == 0) park = methods[i].fnPtr;
    }
    return JNI_OK;
}

static void JNICALL count_park(JNIEnv *jni, jobject unsafe, jboolean is_absolute, jlong time) {
    wrapped_parks++;
    park(jni, unsafe, is_absolute, time);
}

JNIEXPORT void JNICALL Java_ProfilerHooks_wrapPark(JNIEnv *jni, jclass class, jboolean is_on) {
    jclass unsafe = (*jni)->FindClass(jni, "jdk/internal/misc/Unsafe");
    if (!park) {
        jniNativeInterface *original, *changed;
        MUST(GetJNIFunctionTable, &original);
        MUST(GetJNIFunctionTable, &changed);
        changed->RegisterNatives = look_for_park;
        MUST(SetJNIFunctionTable, changed);
        (*jni)->CallStaticVoidMethod(jni, unsafe, (*jni)->GetStaticMethodID(jni, unsafe, "registerNatives", "()V"));
        MUST(SetJNIFunctionTable, original);
    }
    must_succeed("RegisterNatives", (*jni)->RegisterNatives(jni, unsafe, &(JNINativeMethod) {"park", "(ZJ)V", is_on ? count_park : park}, 1));
}

JNIEXPORT jint JNICALL Java_ProfilerHooks_wrappedParks(JNIEnv *jni, jclass class) { return wrapped_parks; }
