#include <jni.h>
#include <xmmintrin.h>

/* As a library that is linked with -ffast-math does. */
__attribute__((constructor)) static void flush_to_zero(void) {
    _mm_setcsr(_mm_getcsr() | 0x8040);
}

JNIEXPORT void JNICALL Java_ModeLeftBehind_roundUp(JNIEnv *env, jclass class) {
    _mm_setcsr(_mm_getcsr() | 0x4000);
}
