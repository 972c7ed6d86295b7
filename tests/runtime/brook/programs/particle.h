#pragma once

typedef struct Particle {
  float2 position;
  int age;
} Particle;
