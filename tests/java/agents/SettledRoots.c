#include "agent.h"

JNIEXPORT void JNICALL Java_SettledRoots_suspend(JNIEnv *jni, jclass class, jthread thread, jboolean suspends) {
    if (suspends) {
        MUST(SuspendThread, thread);
    } else {
        MUST(ResumeThread, thread);
    }
}

// The depth counts from the innermost frame of `hold`.
JNIEXPORT void JNICALL Java_SettledRoots_replaceHeld(JNIEnv *jni, jclass class, jthread thread, jint depth,
                                                     jobject replacement) {
    jmethodID hold = (*jni)->GetStaticMethodID(jni, class, "hold", "(Ljava/lang/Object;I)V"), method = NULL;
    jlocation location;
    int innermost = -1;
    while (method != hold) {
        MUST(GetFrameLocation, thread, ++innermost, &method, &location);
    }
    MUST(SetLocalObject, thread, innermost + depth, 0, replacement);
}

JNIEXPORT void JNICALL Java_SettledRoots_stop(JNIEnv *jni, jclass class, jthread thread, jobject exception) {
    MUST(StopThread, thread, exception);
}

static void call(JNIEnv *jni, jclass class, const char *name) {
    (*jni)->CallStaticVoidMethod(jni, class, (*jni)->GetStaticMethodID(jni, class, name, "()V"));
}

JNIEXPORT void JNICALL Java_SettledRoots_reuseLocalReferences(JNIEnv *jni, jclass class) {
    jstring strings[3];
    for (int i = 0; i < 3; i++) {
        strings[i] = (*jni)->NewStringUTF(jni, "old");
    }
    // First at the top, and then in a hole.
    for (int i = 2; i >= 0; i -= 2) {
        call(jni, class, "settle");
        (*jni)->DeleteLocalRef(jni, strings[i]);
        strings[i] = (*jni)->NewStringUTF(jni, "new");
        call(jni, class, "collectYoung");
    }
    for (int i = 0; i < 3; i++) {
        SAY("%s", (*jni)->GetStringUTFChars(jni, strings[i], NULL));
    }
}

JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    jvmtiCapabilities capabilities = {.can_access_local_variables = 1, .can_suspend = 1, .can_signal_thread = 1};
    return start_agent(vm, capabilities, (jvmtiEventCallbacks) {0});
}
