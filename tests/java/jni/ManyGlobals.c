#include <jni.h>

JNIEXPORT jlong JNICALL Java_ManyGlobals_make(JNIEnv *env, jclass own, jobject object, jboolean weak) {
    return (jlong) (weak ? (*env)->NewWeakGlobalRef(env, object) : (*env)->NewGlobalRef(env, object));
}

JNIEXPORT void JNICALL Java_ManyGlobals_delete(JNIEnv *env, jclass own, jlong reference, jboolean weak) {
    if (weak) {
        (*env)->DeleteWeakGlobalRef(env, (jobject) reference);
    } else {
        (*env)->DeleteGlobalRef(env, (jobject) reference);
    }
}

JNIEXPORT jobject JNICALL Java_ManyGlobals_get(JNIEnv *env, jclass own, jlong reference) {
    return (*env)->NewLocalRef(env, (jobject) reference);
}

JNIEXPORT jint JNICALL Java_ManyGlobals_kind(JNIEnv *env, jclass own, jlong reference) {
    return (*env)->GetObjectRefType(env, (jobject) reference);
}
