#include "agent.h"

static jclass program;

static void JNICALL on_allocation(jvmtiEnv *env, JNIEnv *jni, jthread thread, jobject object, jclass class, jlong size) {
    char *signature, *place;
    MUST(GetClassSignature, class, &signature, NULL);
    int is_item = strstr(signature, "$Item;") != NULL;
    MUST(Deallocate, (unsigned char *) signature);
    if (!is_item) return;
    jlong actual_size;
    MUST(GetObjectSize, object, &actual_size);
    if (size != actual_size) SAY("the size is %ld, not %ld", actual_size, size);
    jmethodID method;
    jlocation location;
    MUST(GetFrameLocation, thread, 0, &method, &location);
    MUST(GetMethodName, method, &place, NULL, NULL);
    jmethodID heard = (*jni)->GetStaticMethodID(jni, program, "heard", "(Ljava/lang/Object;Ljava/lang/String;)V");
    (*jni)->CallStaticVoidMethod(jni, program, heard, object, (*jni)->NewStringUTF(jni, place));
    MUST(Deallocate, (unsigned char *) place);
}

static void JNICALL on_exhaustion(jvmtiEnv *env, JNIEnv *jni, jint flags, const void *reserved, const char *description) {
    SAY("exhausted, with flags %d: %s", flags, description);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    start_agent(vm,
        (jvmtiCapabilities) {.can_generate_sampled_object_alloc_events = 1, .can_generate_vm_object_alloc_events = 1,
            .can_generate_resource_exhaustion_heap_events = 1},
        (jvmtiEventCallbacks) {.SampledObjectAlloc = on_allocation, .VMObjectAlloc = on_allocation, .ResourceExhausted = on_exhaustion});
    MUST(SetEventNotificationMode, JVMTI_ENABLE, JVMTI_EVENT_RESOURCE_EXHAUSTED, NULL);
    return JNI_OK;
}

JNIEXPORT void JNICALL Java_Allocations_listen(JNIEnv *jni, jclass class, jint event, jboolean is_on) {
    if (!program) program = (*jni)->NewGlobalRef(jni, class);
    MUST(SetEventNotificationMode, is_on ? JVMTI_ENABLE : JVMTI_DISABLE, event, NULL);
}

JNIEXPORT jint JNICALL Java_Allocations_setInterval(JNIEnv *jni, jclass class, jint bytes) { return TRY(SetHeapSamplingInterval, bytes); }

JNIEXPORT jobject JNICALL Java_Allocations_allocateThroughJni(JNIEnv *jni, jclass class, jclass type) { return (*jni)->AllocObject(jni, type); }
