#include <jni.h>
#include <stdio.h>
#include <unistd.h>

#define JNI(name, ...) (*env)->name(env __VA_OPT__(,) __VA_ARGS__)
#define NATIVE(name, ...) Java_Data_##name(JNIEnv *env, jclass class, ##__VA_ARGS__)
#define FORMAT(...) (snprintf(text, sizeof text, __VA_ARGS__), JNI(NewStringUTF, text))

static char text[256];
static jobject strong, weak;

jstring NATIVE(bytesOf, jstring string) {
    const char *bytes = JNI(GetStringUTFChars, string, NULL);
    int at = sprintf(text, "%d units, %d bytes: ", JNI(GetStringLength, string), JNI(GetStringUTFLength, string));
    for (const char *byte = bytes; *byte; byte++) at += sprintf(text + at, "%02x ", *byte & 0xff);
    JNI(ReleaseStringUTFChars, string, bytes);
    return JNI(NewStringUTF, text);
}

jobjectArray NATIVE(copies, jstring string) {
    jobjectArray all = JNI(NewObjectArray, 4, JNI(GetObjectClass, string), NULL);
    jsize length = JNI(GetStringLength, string);
    jchar copy[32];
    const jchar *units = JNI(GetStringChars, string, NULL);
    JNI(SetObjectArrayElement, all, 0, JNI(NewString, units, length));
    JNI(ReleaseStringChars, string, units);
    units = JNI(GetStringCritical, string, NULL);
    for (int at = 0; at < length; at++) copy[at] = units[at];
    JNI(ReleaseStringCritical, string, units);
    JNI(SetObjectArrayElement, all, 1, JNI(NewString, copy, length));
    JNI(GetStringRegion, string, 0, length, copy + 1);
    JNI(SetObjectArrayElement, all, 2, JNI(NewString, copy + 1, length));
    JNI(SetObjectArrayElement, all, 3, JNI(NewStringUTF, JNI(GetStringUTFChars, string, NULL)));
    return all;
}

jstring NATIVE(stringRegion, jstring string, jint start, jint length) {
    JNI(GetStringUTFRegion, string, start, length, text);
    return JNI(ExceptionCheck) ? NULL : JNI(NewStringUTF, text);
}

jobjectArray NATIVE(newArrays) {
    jobjectArray all = JNI(NewObjectArray, 8, JNI(FindClass, "java/lang/Object"), NULL);
    int count = 0;
#define ADD(Type, type, value) { \
        jarray array = JNI(New##Type##Array, 3); \
        type one = value, *elements; \
        JNI(Set##Type##ArrayRegion, array, 1, 1, &one); \
        elements = JNI(Get##Type##ArrayElements, array, NULL); \
        elements[0] = elements[2] = elements[1]; \
        JNI(Release##Type##ArrayElements, array, elements, 0); \
        JNI(SetObjectArrayElement, all, count++, array); \
    }
    ADD(Boolean, jboolean, 1) ADD(Byte, jbyte, -2) ADD(Char, jchar, 'c') ADD(Short, jshort, -4)
    ADD(Int, jint, 5) ADD(Long, jlong, 6L << 40) ADD(Float, jfloat, 7.5) ADD(Double, jdouble, -8.5)
    return all;
}

void NATIVE(release, jintArray array, jint mode) {
    jint *values = JNI(GetIntArrayElements, array, NULL);
    values[0] = 10;
    JNI(ReleaseIntArrayElements, array, values, mode);
    if (mode == JNI_COMMIT) {
        values[1] = 20;
        JNI(ReleaseIntArrayElements, array, values, JNI_ABORT);
    }
}

void NATIVE(reverse, jdoubleArray array, jint start, jint length) {
    jdouble values[8];
    JNI(GetDoubleArrayRegion, array, start, length, values);
    for (int at = 0; at < length && !JNI(ExceptionCheck); at++)
        JNI(SetDoubleArrayRegion, array, start + at, 1, &values[length - 1 - at]);
}

void NATIVE(store, jobjectArray array, jint index, jobject value) { JNI(SetObjectArrayElement, array, index, value); }

jlong NATIVE(sumCritically, jlongArray array) {
    jsize length = JNI(GetArrayLength, array);
    jlong sum = 0, *values = JNI(GetPrimitiveArrayCritical, array, NULL);
    usleep(500);
    for (int at = 0; at < length; at++) sum += values[at];
    values[0] = -1;
    JNI(ReleasePrimitiveArrayCritical, array, values, 0);
    return sum;
}

jobject NATIVE(wrap) {
    static char memory[] = "native";
    return JNI(NewDirectByteBuffer, memory, sizeof memory);
}

jstring NATIVE(inspect, jobject buffer) {
    char *address = JNI(GetDirectBufferAddress, buffer);
    return FORMAT("%s %ld", address ? address : "none", JNI(GetDirectBufferCapacity, buffer));
}

jstring NATIVE(referenceKinds, jobject object) {
#define KIND(reference) JNI(GetObjectRefType, reference)
    return FORMAT("%d %d %d %d %d %d", KIND(object), KIND(class), KIND(JNI(NewLocalRef, object)),
                  KIND(JNI(NewGlobalRef, object)), KIND(JNI(NewWeakGlobalRef, object)), KIND(NULL));
}

// Deletes each reference only after making the next. Returns how many different ones it saw.
jint NATIVE(walk, jobjectArray chain, jint steps) {
    jobject seen[200], current = JNI(NewLocalRef, chain);
    int count = 0;
    while (steps-- > 0 && count < 200) {
        jobject next = JNI(GetObjectArrayElement, current, 0);
        JNI(DeleteLocalRef, current);
        current = next;
        int at = 0;
        while (at < count && seen[at] != current) at++;
        if (at == count) seen[count++] = current;
    }
    return count;
}

// Runs out of heap unless popping a frame frees its references.
jstring NATIVE(frames, jint rounds) {
    jstring kept = NULL;
    JNI(EnsureLocalCapacity, rounds + 1);
    for (int round = 0; round < rounds; round++) {
        JNI(PushLocalFrame, 4);
        if (!JNI(NewByteArray, 1 << 20)) return NULL;
        JNI(DeleteLocalRef, kept);
        kept = JNI(PopLocalFrame, FORMAT("round %d", round));
    }
    JNI(PushLocalFrame, 4);
    return kept;
}

void NATIVE(remember, jobject object, jboolean strongly) {
    if (strongly) {
        strong = JNI(NewGlobalRef, object);
    } else {
        JNI(DeleteWeakGlobalRef, weak);
        weak = JNI(NewWeakGlobalRef, object);
    }
}

jobject NATIVE(recall, jboolean strongly) {
    return strongly ? strong : JNI(IsSameObject, weak, NULL) ? JNI(NewStringUTF, "cleared") : weak;
}

void NATIVE(forget) { JNI(DeleteGlobalRef, strong); }

jint NATIVE(monitor, jobject object, jboolean enter) {
    return enter ? JNI(MonitorEnter, object) : JNI(MonitorExit, object);
}

void NATIVE(raise, jstring name, jstring message) {
    jclass type = JNI(FindClass, JNI(GetStringUTFChars, name, NULL));
    if (type) JNI(ThrowNew, type, message ? JNI(GetStringUTFChars, message, NULL) : NULL);
}

static void run(JNIEnv *env, jobject action) {
    JNI(CallVoidMethod, action, JNI(GetMethodID, JNI(GetObjectClass, action), "run", "()V"));
}

jthrowable NATIVE(capture, jobject action) {
    run(env, action);
    jthrowable thrown = JNI(ExceptionOccurred);
    JNI(ExceptionClear);
    return thrown;
}

void NATIVE(keepPending, jobject action) {
    JNI(Throw, Java_Data_capture(env, class, action));
    JNI(MonitorEnter, action);
    JNI(MonitorExit, action);
    JNI(DeleteLocalRef, JNI(FindClass, "java/util/concurrent/Exchanger"));
}

jclass NATIVE(define, jstring name, jobject loader, jbyteArray array) {
    jbyte *bytes = JNI(GetByteArrayElements, array, NULL);
    return JNI(DefineClass, JNI(GetStringUTFChars, name, NULL), loader, bytes, JNI(GetArrayLength, array));
}
