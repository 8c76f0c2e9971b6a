#include "debugging.h"

// By the method that throws, and then by the one that will catch.
static int exceptions[2][2];

static void JNICALL on_exception(jvmtiEnv *env, JNIEnv *jni, jthread thread, jmethodID method, jlocation location,
                                 jobject exception, jmethodID catcher, jlocation handler) {
    const char *name = name_within("HotFrames", method);
    if (name) {
        exceptions[strcmp(name, "thrower") == 0][catcher == method]++;
    }
}

JNIEXPORT void JNICALL Java_HotFrames_countExceptions(JNIEnv *jni, jclass class, jboolean is_on) {
    switch_event(JVMTI_EVENT_EXCEPTION, NULL, is_on);
    SAY("exceptions: %d %d %d %d", exceptions[0][0], exceptions[0][1], exceptions[1][0], exceptions[1][1]);
}

static void say_object(JNIEnv *jni, int depth, int slot) {
    jobject object;
    MUST(GetLocalObject, NULL, depth, slot, &object);
    jmethodID to_string = (*jni)->GetMethodID(jni, (*jni)->GetObjectClass(jni, object), "toString", "()Ljava/lang/String;");
    SAY("%s", (*jni)->GetStringUTFChars(jni, (*jni)->CallObjectMethod(jni, object, to_string), NULL));
}

static void say_variables(JNIEnv *jni) {
    jlong wide;
    jfloat half;
    jdouble real;
    jint constant, copy;
    MUST(GetLocalLong, NULL, 1, 1, &wide);
    MUST(GetLocalFloat, NULL, 1, 3, &half);
    MUST(GetLocalDouble, NULL, 2, 1, &real);
    MUST(GetLocalInt, NULL, 2, 4, &constant);
    MUST(GetLocalInt, NULL, 2, 5, &copy);
    SAY("%ld %.1f %.1f %d %d", (long) wide, half, real, constant, copy);
    say_object(jni, 1, 4);
    say_object(jni, 2, 3);
}

JNIEXPORT void JNICALL Java_HotFrames_inspect(JNIEnv *jni, jclass class, jboolean is_last, jobject replacement) {
    if (!is_last) {
        return;
    }
    say_variables(jni);
    MUST(SetLocalObject, NULL, 1, 4, replacement);
    MUST(SetLocalInt, NULL, 2, 4, 8);
    MUST(SetLocalInt, NULL, 2, 5, -1);
    MUST(ForceGarbageCollection);
    say_variables(jni);
}

JNIEXPORT void JNICALL Java_HotFrames_end(JNIEnv *jni, jclass class, jthread thread, jboolean pops) {
    MUST(SuspendThread, thread);
    if (pops) {
        MUST(PopFrame, thread);
    } else {
        MUST(ForceEarlyReturnInt, thread, 23);
    }
    MUST(ResumeThread, thread);
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_access_local_variables = 1, .can_generate_exception_events = 1,
                                      .can_suspend = 1, .can_pop_frame = 1, .can_force_early_return = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {.Exception = on_exception});
}
