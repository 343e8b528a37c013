// Three glossy spheres and a ring on still water, at sunset. In Shadertoy's dialect:
//   lanewise render examples/sunset.frag --size 640x280 -o sunset.png --heat-map heat.png

const vec3 SUN = normalize(vec3(0.42, 0.11, 1.0));
const vec4 SPHERES[3] = vec4[](
    vec4(-0.75, 1.0, 0.6, 1.0), vec4(1.25, 0.55, -0.5, 0.55), vec4(-2.45, 0.36, -0.9, 0.36));
const vec3 TINTS[4] = vec3[](
    vec3(0.75, 0.8, 0.9), vec3(0.9, 0.16, 0.08), vec3(0.05, 0.55, 0.6), vec3(1.0, 0.66, 0.25));

vec3 sky(vec3 ray) {
    float height = max(ray.y, 0.0), towards = max(dot(ray, SUN), 0.0);
    vec3 color = mix(vec3(1.0, 0.36, 0.12), vec3(0.22, 0.13, 0.32), smoothstep(0.0, 0.22, height));
    color = mix(color, vec3(0.02, 0.06, 0.2), smoothstep(0.1, 0.6, height));
    vec2 at = ray.xz / (height + 0.12);
    float cloud = sin(at.y * 2.1 + sin(at.x * 0.9) * 1.7) * sin(at.y * 0.7 - at.x * 0.6 + 1.0);
    color += vec3(0.55, 0.17, 0.1) * smoothstep(0.2, 1.0, cloud) * smoothstep(0.02, 0.2, height);
    color += vec3(1.0, 0.45, 0.12) * pow(towards, 40.0);
    return color + vec3(9.0, 6.0, 3.0) * smoothstep(0.9988, 0.9992, towards);
}

// The distance to the nearest solid, and which one that is.
vec2 nearest(vec3 p) {
    vec3 q = p - SPHERES[0].xyz;
    q.xy *= mat2(0.95, -0.31, 0.31, 0.95);
    q.yz *= mat2(0.96, 0.28, -0.28, 0.96);
    vec2 best = vec2(length(vec2(length(q.xz) - 1.45, q.y)) - 0.06, 3.0);
    for (int i = 0; i < 3; i++) {
        float gap = length(p - SPHERES[i].xyz) - SPHERES[i].w;
        if (gap < best.x) best = vec2(gap, float(i));
    }
    return best;
}

vec3 solidNormal(vec3 p) {
    const vec2 e = vec2(0.002, -0.002);
    return normalize(e.xyy * nearest(p + e.xyy).x + e.yyx * nearest(p + e.yyx).x
                   + e.yxy * nearest(p + e.yxy).x + e.xxx * nearest(p + e.xxx).x);
}

vec3 waterNormal(vec2 p, float range) {
    vec2 slope = 0.012 * cos(p.yx * vec2(5.0, 2.3) + sin(p * 1.7) * 2.0 + iTime).yx;
    for (int i = 0; i < 3; i++) {
        vec2 away = p - SPHERES[i].xz;
        float r = length(away);
        slope += away / r * 0.05 * sin(13.0 * r - 2.0 * iTime) * exp(-r);
    }
    slope /= 1.0 + 0.004 * range * range;
    return normalize(vec3(slope.x, 1.0, slope.y));
}

vec3 trace(vec3 origin, vec3 ray) {
    vec3 color = vec3(0), carried = vec3(1);
    for (int bounce = 0; bounce < 4; bounce++) {
        float toWater = ray.y < 0.0 ? -origin.y / ray.y : 1e9;
        float reach = min(toWater, 12.0), t = 0.02;
        vec2 solid = vec2(1.0);
        for (int step = 0; step < 60 && t < reach && solid.x > 0.001; step++) {
            solid = nearest(origin + t * ray);
            t += solid.x;
        }
        bool isSolid = t < reach && solid.x < 0.01;
        if (!isSolid && ray.y >= 0.0) break;
        origin += ray * (isSolid ? t : toWater);
        vec3 normal = isSolid ? solidNormal(origin) : waterNormal(origin.xz, toWater);
        vec3 tint = isSolid ? TINTS[int(solid.y)] : vec3(0.1, 0.2, 0.27);
        float fresnel = pow(1.0 - clamp(-dot(ray, normal), 0.0, 1.0), 4.0);
        color += carried * tint * (isSolid ? 0.07 + 0.06 * normal.y : 0.03);
        carried *= mix(tint, vec3(1), fresnel);
        ray = reflect(ray, normal);
    }
    return color + carried * sky(ray);
}

void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 p = (2.0 * fragCoord - iResolution.xy) / iResolution.y;
    vec3 color = trace(vec3(0.0, 0.95, -5.6), normalize(vec3(p.x, p.y - 0.08, 2.9)));
    color = 1.0 - exp(-1.5 * color);
    fragColor = vec4(pow(color, vec3(1.0 / 2.2)), 1.0);
}
