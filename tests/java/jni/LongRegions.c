#include <jni.h>
#include <stdlib.h>

#define JNI(name, ...) (*env)->name(env, __VA_ARGS__)

void Java_LongRegions_shift(JNIEnv *env, jclass class, jintArray array, jint from, jint to, jint count) {
    jint *buffer = calloc(count, sizeof *buffer);
    JNI(GetIntArrayRegion, array, from, count, buffer);
    JNI(SetIntArrayRegion, array, to, count, buffer);
    free(buffer);
}

void Java_LongRegions_increment(JNIEnv *env, jclass class, jlongArray array) {
    jlong *elements = JNI(GetLongArrayElements, array, NULL);
    for (int at = JNI(GetArrayLength, array) - 1; at >= 0; at--) elements[at]++;
    JNI(ReleaseLongArrayElements, array, elements, 0);
}

jobjectArray Java_LongRegions_filled(JNIEnv *env, jclass class, jint length, jobject element) {
    return JNI(NewObjectArray, length, JNI(GetObjectClass, element), element);
}

jstring Java_LongRegions_copy(JNIEnv *env, jclass class, jstring text, jboolean as_utf) {
    jstring copy;
    if (as_utf) {
        const char *bytes = JNI(GetStringUTFChars, text, NULL);
        copy = JNI(NewStringUTF, bytes);
        JNI(ReleaseStringUTFChars, text, bytes);
    } else {
        const jchar *units = JNI(GetStringChars, text, NULL);
        copy = JNI(NewString, units, JNI(GetStringLength, text));
        JNI(ReleaseStringChars, text, units);
    }
    return copy;
}

jstring Java_LongRegions_part(JNIEnv *env, jclass class, jstring text, jint start, jint length, jboolean as_utf) {
    void *buffer = calloc(length + 1, 3);
    jstring part;
    if (as_utf) {
        JNI(GetStringUTFRegion, text, start, length, buffer);
        part = JNI(NewStringUTF, buffer);
    } else {
        JNI(GetStringRegion, text, start, length, buffer);
        part = JNI(NewString, buffer, length);
    }
    free(buffer);
    return part;
}

jint Java_LongRegions_utfLength(JNIEnv *env, jclass class, jstring text) {
    return JNI(GetStringUTFLength, text);
}
