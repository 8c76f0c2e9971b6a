#include <jni.h>
#include <unistd.h>

#define JNI(name, ...) (*env)->name(env __VA_OPT__(,) __VA_ARGS__)

/* What lies above a narrow result is not the caller's business. */
jint Java_WarmCalls_asBoolean(JNIEnv *env, jclass class, jint bits) { return bits; }
jint Java_WarmCalls_asByte(JNIEnv *env, jclass class, jint bits) { return bits; }
jint Java_WarmCalls_asChar(JNIEnv *env, jclass class, jint bits) { return bits; }
jint Java_WarmCalls_asShort(JNIEnv *env, jclass class, jint bits) { return bits; }
jfloat Java_WarmCalls_half(JNIEnv *env, jclass class, jfloat value) { return value / 2; }
jobject Java_WarmCalls_second(JNIEnv *env, jclass class, jobject first, jobject second) { return second; }
jclass Java_WarmCalls_own(JNIEnv *env, jclass class) { return class; }

jdouble Java_WarmCalls_many(JNIEnv *env, jobject self, jbyte a, jdouble b, jlong c, jfloat d, jchar e, jdouble f, jlong g,
                            jfloat h, jshort i, jdouble j, jlong k, jfloat l, jint m, jdouble n, jobject absent, jfloat p,
                            jboolean q, jdouble r, jstring s, jfloat t, jintArray u) {
    jclass class = JNI(GetObjectClass, self);
    JNI(CallVoidMethod, self, JNI(GetMethodID, class, "litter", "()V"));
    double all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, absent == NULL, p, q, r, JNI(GetStringLength, s), t,
                    JNI(GetArrayLength, u)};
    double sum = 0;
    for (int at = 0; at < 21; at++) sum = sum * 2 + all[at];
    return sum;
}

jint Java_WarmCalls_deleteClass(JNIEnv *env, jclass class) {
    jint type = JNI(GetObjectRefType, class);
    JNI(DeleteLocalRef, class);
    return type;
}

jobject Java_WarmCalls_fail(JNIEnv *env, jclass class, jboolean fails) {
    if (!fails) return NULL;
    JNI(ThrowNew, JNI(FindClass, "java/lang/IllegalStateException"), "from C");
    return class;
}

/* Leaves references behind. */
jobject Java_WarmCalls_keep(JNIEnv *env, jclass class, jobject object) {
    JNI(NewLocalRef, object);
    JNI(DeleteLocalRef, JNI(NewLocalRef, object));
    JNI(PushLocalFrame, 4);
    return JNI(PopLocalFrame, JNI(NewLocalRef, object));
}

/* The inner calls must leave the outer ones' references alone. */
jstring Java_WarmCalls_nest(JNIEnv *env, jclass class, jint depth) {
    if (depth == 0) return NULL;
    jstring before = JNI(NewStringUTF, depth % 2 ? "odd" : "even");
    JNI(CallStaticObjectMethod, class, JNI(GetStaticMethodID, class, "nest", "(I)Ljava/lang/String;"), depth - 1);
    if (JNI(ExceptionCheck)) return NULL;
    JNI(NewStringUTF, "after");
    return before;
}

jobject Java_WarmCalls_linger(JNIEnv *env, jclass class, jobject object, jint microseconds) {
    if (microseconds > 0) usleep(microseconds);
    return object;
}

jint Java_WarmCalls_bound(JNIEnv *env, jclass class) { return 1; }
static jint replacement(JNIEnv *env, jclass class) { return 2; }

void Java_WarmCalls_rebind(JNIEnv *env, jclass class, jboolean replaces) {
    JNINativeMethod method = {"bound", "()I", replacement};
    if (replaces) JNI(RegisterNatives, class, &method, 1);
    else JNI(UnregisterNatives, class);
}
