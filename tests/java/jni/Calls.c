#include <jni.h>
#include <stdarg.h>
#include <stdio.h>

#define JNI(name, ...) (*env)->name(env __VA_OPT__(,) __VA_ARGS__)
#define STRING "Ljava/lang/String;"
#define TAKE "(ZBCSIJFDLjava/lang/Object;)V"

static jstring format(JNIEnv *env, const char *pattern, ...) {
    char text[512];
    va_list list;
    va_start(list, pattern);
    vsnprintf(text, sizeof text, pattern, list);
    va_end(list);
    return JNI(NewStringUTF, text);
}

jstring Java_Calls_mixed(JNIEnv *env, jclass class, jboolean z, jbyte b, jchar c, jshort s, jint i, jlong j, jfloat f,
                         jdouble d, jobject o) {
    return format(env, "%d %d %d %d %d %ld %g %g %d", z, b, c, s, i, j, f, d, o ? JNI(GetStringLength, o) : -1);
}

jdouble Java_Calls_many(JNIEnv *env, jobject self, jint a, jdouble b, jlong c, jfloat d, jint e, jdouble f, jlong g,
                        jfloat h, jint i, jdouble j, jlong k, jfloat l, jint m, jdouble n, jlong o, jfloat p, jint q,
                        jdouble r, jstring s, jfloat t, jbyte u, jintArray v) {
    double all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, JNI(GetStringLength, s), t, u,
                    JNI(GetArrayLength, v)};
    double sum = 0;
    for (int at = 0; at < 22; at++) sum = sum * 2 + all[at];
    return sum;
}

jboolean Java_Calls_wideBoolean(JNIEnv *env, jclass class) { return 2; }
jbyte Java_Calls_lowByte(JNIEnv *env, jclass class) { return -100; }
jchar Java_Calls_highChar(JNIEnv *env, jclass class) { return 0xfffe; }
jfloat Java_Calls_half(JNIEnv *env, jclass class, jfloat value) { return value / 2; }
jint Java_Calls_overloaded__I(JNIEnv *env, jclass class, jint value) { return value + 1; }
jint Java_Calls_odd_1n_000e4me_00024(JNIEnv *env, jclass class) { return JNI(GetVersion); }

jint Java_Calls_overloaded___3Ljava_lang_String_2(JNIEnv *env, jclass class, jobjectArray values) {
    return JNI(GetArrayLength, values);
}

jboolean Java_Calls_locked(JNIEnv *env, jclass class) {
    jclass thread = JNI(FindClass, "java/lang/Thread");
    return JNI(CallStaticBooleanMethod, thread, JNI(GetStaticMethodID, thread, "holdsLock", "(Ljava/lang/Object;)Z"), class);
}

jstring Java_Calls_results(JNIEnv *env, jclass class, jobject it) {
    jclass type = JNI(GetObjectClass, it), greeter = JNI(FindClass, "Calls$Greeter");
#define CALL(Type, name, descriptor) JNI(Call##Type##Method, it, JNI(GetMethodID, type, name, "()" descriptor))
    jstring name = JNI(CallObjectMethod, it, JNI(GetMethodID, greeter, "name", "()" STRING));
    return format(env, "%d %d %d %d %d %ld %g %g %s %s", CALL(Boolean, "z", "Z"), CALL(Byte, "b", "B"),
                  CALL(Char, "c", "C"), CALL(Short, "s", "S"), CALL(Int, "i", "I"), CALL(Long, "j", "J"),
                  CALL(Float, "f", "F"), CALL(Double, "d", "D"), JNI(GetStringUTFChars, name, NULL),
                  JNI(GetStringUTFChars, CALL(Object, "greet", STRING), NULL));
}

static void through_lists(JNIEnv *env, jobject it, jclass base, jmethodID method, ...) {
    va_list list;
    va_start(list, method);
    JNI(CallVoidMethodV, it, method, list);
    JNI(CallNonvirtualVoidMethodV, it, base, method, list);
    va_end(list);
}

void Java_Calls_forms(JNIEnv *env, jclass class, jobject it) {
    jclass base = JNI(FindClass, "Calls$Base");
    jmethodID take = JNI(GetMethodID, base, "take", TAKE);
    JNI(CallVoidMethod, it, take, 1, -1, 'x', -2, 3, 1L << 33, 1.5f, 2.5, it);
    JNI(CallNonvirtualVoidMethod, it, base, take, 0, -1, 'y', -2, 3, -4L, 1.5f, 2.5, class);
    through_lists(env, it, base, take, 1, 1, 'v', 2, 3, 4L, 5.0f, 6.0, it);
    jvalue values[] = {{.j = -1}, {.b = -7}, {.c = 'a'}, {.s = -8}, {.i = 9}, {.j = -10}, {.f = 0.5f}, {.d = 12}, {.l = it}};
    values[0].z = 0;
    JNI(CallVoidMethodA, it, take, values);
    JNI(CallNonvirtualVoidMethodA, it, base, take, values);
    jmethodID floats = JNI(GetStaticMethodID, base, "floats", "(FDFDFDFDFID)V");
    JNI(CallStaticVoidMethod, base, floats, 1.f, 2., 3.f, 4., 5.f, 6., 7.f, 8., 9.f, 10, 11.);
}

jobject Java_Calls_create(JNIEnv *env, jclass class, jclass type, jboolean construct) {
    return construct ? JNI(NewObject, type, JNI(GetMethodID, type, "<init>", "(JF)V"), 5L, 6.5f) : JNI(AllocObject, type);
}

jstring Java_Calls_fields(JNIEnv *env, jclass class, jobject it) {
    jclass type = JNI(GetObjectClass, it);
#define CHANGE(Type, name, descriptor) \
    jfieldID name = JNI(GetFieldID, type, #name, descriptor); \
    JNI(Set##Type##Field, it, name, JNI(Get##Type##Field, it, name) + 1)
    CHANGE(Boolean, z, "Z"); CHANGE(Byte, b, "B"); CHANGE(Char, c, "C"); CHANGE(Short, s, "S");
    CHANGE(Int, i, "I"); CHANGE(Long, j, "J"); CHANGE(Float, f, "F"); CHANGE(Double, d, "D");
    jfieldID o = JNI(GetFieldID, type, "o", "Ljava/lang/Object;"), text = JNI(GetStaticFieldID, type, "text", STRING);
    jfieldID wide = JNI(GetStaticFieldID, type, "wide", "J"), real = JNI(GetStaticFieldID, type, "real", "F");
    JNI(SetStaticLongField, type, wide, JNI(GetStaticLongField, type, wide) << 40);
    JNI(SetStaticFloatField, type, real, JNI(GetStaticFloatField, type, real) * 3);
    jobject old = JNI(GetObjectField, it, o);
    JNI(SetObjectField, it, o, JNI(GetStaticObjectField, type, text));
    JNI(SetStaticObjectField, type, text, old);
    return old;
}

jobjectArray Java_Calls_reflected(JNIEnv *env, jclass class, jobject method, jobject field) {
    jclass base = JNI(FindClass, "Calls$Base"), holder = JNI(FindClass, "Calls$Fields");
    jobjectArray all = JNI(NewObjectArray, 4, JNI(FindClass, "java/lang/Object"), class);
    JNI(SetObjectArrayElement, all, 0, JNI(ToReflectedMethod, base, JNI(FromReflectedMethod, method), 0));
    JNI(SetObjectArrayElement, all, 1, JNI(ToReflectedField, holder, JNI(FromReflectedField, field), 1));
    JNI(SetObjectArrayElement, all, 2, JNI(ToReflectedMethod, base, JNI(GetMethodID, base, "<init>", "(JF)V"), 0));
    return all;
}

void Java_Calls_lookUp(JNIEnv *env, jclass class, jint kind, jstring name, jstring descriptor) {
    jclass base = JNI(FindClass, "Calls$Base");
    const char *n = JNI(GetStringUTFChars, name, NULL), *d = JNI(GetStringUTFChars, descriptor, NULL);
    if (kind == 0) JNI(GetMethodID, base, n, d);
    if (kind == 1) JNI(GetStaticMethodID, base, n, d);
    if (kind == 2) JNI(GetFieldID, base, n, d);
    if (kind == 3) JNI(GetStaticFieldID, base, n, d);
}

jstring Java_Calls_classes(JNIEnv *env, jclass class) {
    jclass base = JNI(FindClass, "Calls$Base"), derived = JNI(FindClass, "Calls$Derived");
    jclass greeter = JNI(FindClass, "Calls$Greeter"), array = JNI(FindClass, "[[LCalls;");
    return format(env, "%d %d %d %d %d %d %d", JNI(IsSameObject, JNI(GetSuperclass, derived), base),
                  JNI(GetSuperclass, greeter) == NULL, JNI(IsAssignableFrom, derived, greeter),
                  JNI(IsAssignableFrom, base, derived), JNI(IsInstanceOf, NULL, array), JNI(IsInstanceOf, class, array),
                  JNI(IsSameObject, JNI(GetModule, base), JNI(GetModule, array)));
}
